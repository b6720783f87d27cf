#pragma once

#include <string>
#include <vector>

#include "runtime/manager/store/store.hpp"

// Tokens, of which the store has only hashes. All of these throw `Error` to refuse.
namespace heddle {

/// Null if it is unknown, or has been revoked.
const TokenStatus* find_token(const Store& store, const std::string& secret);
NewToken enrol_token(Store& store, std::string secret, const std::string& user, Role role);
/// For `heddle login`: the token that the user shows, if it is still that user's, or else a new
/// one.
NewToken token_for_login(Store& store, const TokenStatus& who, const std::string& shown);
void revoke_token(Store& store, const std::string& id);
std::vector<TokenStatus> list_tokens(const Store& store);

}  // namespace heddle
