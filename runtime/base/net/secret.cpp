#include "runtime/base/net/secret.hpp"

#include <array>

#include <fmt/format.h>
#include <unistd.h>
// The one-shot SHA256() first loads OpenSSL's providers, which costs a short command milliseconds.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include "heddle/error.hpp"
#include "runtime/base/posix/descriptor.hpp"

namespace heddle {

std::string random_token() {
  std::array<unsigned char, 32> bytes{};
  if (::getentropy(bytes.data(), bytes.size()) != 0) {
    throw Error{"the kernel gives no random numbers: " + system_message()};
  }
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, bytes.data(), bytes.size());
  SHA256_Final(digest.data(), &state);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace heddle
