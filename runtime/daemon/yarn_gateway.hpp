#pragma once

#include <memory>

#include "runtime/daemon/daemon.hpp"
#include "runtime/gateways/yarn/server.hpp"
#include "runtime/manager/manager.hpp"

namespace heddle {

/// Throws `Error` for options that are unsafe.
void check_gateway(const YarnOptions& options);

/// A manager's YARN gateway on its port, with this machine's accounts.
class YarnGateway {
 public:
  /// Throws `Error` for options that are unsafe, or an address that cannot be had.
  YarnGateway(AsioLoop& loop, Manager& manager, const YarnOptions& options);

  std::string address() const { return server_.address(); }

 private:
  std::unique_ptr<yarn::Service> service_;
  yarn::Server server_;
};

}  // namespace heddle
