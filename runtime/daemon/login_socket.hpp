#pragma once

#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/listener.hpp"
#include "runtime/manager/manager.hpp"

namespace heddle {

/// A Unix socket of the manager's that every local user can reach. The kernel says who each is, so
/// each can ask for its own token there. All else on it takes a token, as on any other.
class LoginSocket {
 public:
  /// Throws `Error` if it cannot listen there.
  LoginSocket(AsioLoop& loop, Manager& manager, const std::filesystem::path& path);

  std::string address() const { return listener_.address(); }

 private:
  Listener listener_;
};

}  // namespace heddle
