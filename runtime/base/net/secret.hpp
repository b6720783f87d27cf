#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace heddle {

/// 256 bits from the kernel's generator, as 64 hex digits.
std::string random_token();
/// Never zero.
std::uint64_t random_id();

std::string sha256_hex(std::string_view bytes);

}  // namespace heddle
