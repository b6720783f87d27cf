#pragma once

#include <string>
#include <string_view>

#include "protocol/yarn/records.pb.h"

// A token is an identifier and its signature. Every key is derived from the store's one secret, and
// a node or an application gets only its own.
namespace heddle::yarn {

namespace token_kind {
inline constexpr const char* master = "YARN_AM_RM_TOKEN";
inline constexpr const char* node = "NMToken";
inline constexpr const char* container = "ContainerToken";
}  // namespace token_kind

std::string node_key(std::string_view secret, std::string_view node);
std::string master_key(std::string_view secret, std::string_view application,
                       std::string_view user);

/// The kind is signed too, since identifiers of different kinds can have the same bytes.
std::string password_of(std::string_view key, std::string_view kind, std::string_view identifier);
pb::Token make_token(std::string_view key, const char* kind, std::string identifier,
                     const std::string& service = {});
bool is_genuine(const pb::Token& token, std::string_view key, std::string_view kind);

pb::Token master_token(std::string_view key, const pb::AttemptId& attempt);

inline const unsigned char* octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::string to_base64(std::string_view bytes);
/// Throws `Error`.
std::string from_base64(std::string_view text);

}  // namespace heddle::yarn
