#pragma once

#include <memory>

#include "runtime/gateways/http/server.hpp"
#include "runtime/manager/manager.hpp"

namespace heddle::http {

/// A manager's page, API, metrics and health. A browser sends no token by itself, as it would a
/// cookie, so no other site can act in a user's name.
class Site {
 public:
  Site(AsioLoop& loop, Manager& manager);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  /// For a server that does not outlive the site.
  Server::Service service();
  /// Their pages, where there are elections.
  void set_managers(std::vector<std::string> urls);

 private:
  class Router;
  std::unique_ptr<Router> router_;
};

}  // namespace heddle::http
