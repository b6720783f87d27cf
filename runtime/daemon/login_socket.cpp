#include "runtime/daemon/login_socket.hpp"

#include <fmt/format.h>

#include "runtime/base/net/socket.hpp"
#include "runtime/base/net/stream.hpp"
#include "runtime/daemon/accounts.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// Root and the manager's own user can read admin.cluster anyway.
TokenStatus holder_of(uid_t uid) {
  const bool is_admin = uid == 0 || uid == ::geteuid();
  auto user = name_of(uid);
  // Tasks run under a name, which must lead back to this very account.
  if (!is_admin && uid_of(user) != uid) {
    throw Error{fmt::format(
        "uid {} has no account on the manager's machine; ask an admin for a credential file", uid)};
  }
  return {.user = std::move(user), .role = is_admin ? Role::admin : Role::user};
}

std::string address_in_open_folder(const fs::path& path) {
  std::error_code told_by_the_listener;
  if (fs::create_directories(path.parent_path(), told_by_the_listener)) {
    fs::permissions(path.parent_path(), fs::perms{0755}, told_by_the_listener);
  }
  return "unix:" + path.string();
}

}  // namespace

LoginSocket::LoginSocket(AsioLoop& loop, Manager& manager, const fs::path& path)
    : listener_{loop.io(), address_in_open_folder(fs::absolute(path)),
                [&manager](NetStream stream) {
                  const auto peer = peer_of(stream.socket());
                  if (peer)
                    manager.accept_local(make_link(std::move(stream)),
                                         std::bind_front(holder_of, peer->uid));
                }} {
  fs::permissions(path, fs::perms{0666});
}

}  // namespace heddle
