#include "runtime/daemon/state_folder.hpp"

#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/certificate.hpp"
#include "runtime/base/posix/files.hpp"
#include "runtime/client/finder.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

bool has(const fs::path& state, const char* name) {
  std::error_code absent;
  return fs::exists(state / name, absent);
}

}  // namespace

// A forgotten or a new --store must not found an empty cluster under the old one's certificate.
void claim_folder(const fs::path& state, bool for_etcd) {
  const auto folder = printable(state.string());
  if (for_etcd && has(state, store_name)) {
    throw Error{fmt::format(
        "{} has a store of its own; bring it over with 'heddle store export' and 'import', "
        "and then move all of {}* away",
        folder, store_name)};
  }
  if (!for_etcd && has(state, elected_name) && !has(state, store_name))
    throw Error{fmt::format(
        "{} is of a manager whose store is in etcd; give --store, or another --state", folder)};
  if (for_etcd) write_private_file(state / elected_name, "This manager's store is in etcd.\n");
}

Credentials credentials_in(const fs::path& state, const char* file) {
  return has(state, file) ? read_credentials(state / file) : Credentials{};
}

stored::Identity read_identity(const fs::path& state) {
  stored::Identity identity;
  if (has(state, certificate_name))
    identity.certificate = read_file(state / certificate_name, limits::credential_file_bytes);
  identity.admin_token = credentials_in(state, admin_file_name).token;
  identity.agent_token = credentials_in(state, agent_file_name).token;
  return identity;
}

void write_identity(const fs::path& state, const stored::Identity& identity, Credentials place) {
  if (!identity.certificate.empty())
    write_private_file(state / certificate_name, identity.certificate);
  place.fingerprint = Certificate::load_or_create(state).fingerprint();
  for (const auto& [file, token] : {std::pair{agent_file_name, identity.agent_token},
                                    std::pair{admin_file_name, identity.admin_token}}) {
    place.token = token;
    if (!token.empty()) write_credentials(state / file, place);
  }
}

}  // namespace heddle
