#pragma once

#include <string>
#include <string_view>

namespace heddle {

/// 256 bits from the kernel's generator, as 64 hex digits.
std::string random_token();

std::string sha256_hex(std::string_view bytes);

}  // namespace heddle
