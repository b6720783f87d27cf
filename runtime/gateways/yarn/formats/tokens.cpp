#include "runtime/gateways/yarn/formats/tokens.hpp"

#include <array>

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "heddle/error.hpp"

namespace heddle::yarn {
namespace {

unsigned char* room_in(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

std::string sign(std::string_view key, std::string_view text) {
  std::string signature(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), octets(text), text.size(),
           room_in(signature), &size) == nullptr) {
    throw Error{"OpenSSL cannot sign a token"};
  }
  signature.resize(size);
  return signature;
}

}  // namespace

std::string node_key(std::string_view secret, std::string_view node) {
  return sign(secret, fmt::format("node {}", node));
}

std::string master_key(std::string_view secret, std::string_view application,
                       std::string_view user) {
  return sign(secret, fmt::format("master {} {}", application, user));
}

std::string password_of(std::string_view key, std::string_view kind, std::string_view identifier) {
  return sign(key, fmt::format("{} {}", kind, identifier));
}

pb::Token make_token(std::string_view key, const char* kind, std::string identifier,
                     const std::string& service) {
  pb::Token token;
  token.set_password(password_of(key, kind, identifier));
  token.set_identifier(std::move(identifier));
  token.set_kind(kind);
  token.set_service(service);
  return token;
}

bool is_genuine(const pb::Token& token, std::string_view key, std::string_view kind) {
  const auto password = password_of(key, kind, token.identifier());
  return password.size() == token.password().size() &&
         CRYPTO_memcmp(password.data(), token.password().data(), password.size()) == 0;
}

pb::Token master_token(std::string_view key, const pb::AttemptId& attempt) {
  pb::MasterIdentifier identifier;
  *identifier.mutable_attempt() = attempt;
  identifier.set_key(1);
  return make_token(key, token_kind::master, identifier.SerializeAsString());
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(room_in(text), octets(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(room_in(bytes), octets(text), static_cast<int>(text.size()));
  const int padding =
      static_cast<int>(text.ends_with("=")) + static_cast<int>(text.ends_with("=="));
  if (size < padding) throw Error{"a token is not in base64"};
  bytes.resize(size - padding);
  return bytes;
}

}  // namespace heddle::yarn
