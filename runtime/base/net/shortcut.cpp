#include "runtime/base/net/shortcut.hpp"

#include <fmt/format.h>

#include "runtime/base/net/socket.hpp"

namespace heddle {
namespace {

constexpr std::size_t longest_name = 100;
/// What the kernel says of a user who is outside this process's namespace.
constexpr uid_t unmapped = 65534;

}  // namespace

std::string shortcut_of(const Credentials& credentials) {
  return fmt::format("unix:@{}{}", credentials.fingerprint, credentials.address)
      .substr(0, longest_name);
}

Descriptor take_shortcut(const Credentials& credentials) {
  if (credentials.fingerprint.empty()) return {};
  const auto endpoint = resolve(parse_address(shortcut_of(credentials))).front();
  auto socket = open_socket(endpoint);
  if (::connect(socket.get(), endpoint.get(), endpoint.size) != 0) return {};
  const auto listener = peer_of(socket.get()).value_or(ucred{.uid = unmapped}).uid;
  if (listener == unmapped || (listener != 0 && listener != ::geteuid())) return {};
  return socket;
}

}  // namespace heddle
