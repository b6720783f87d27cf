#pragma once

#include "runtime/config/load.hpp"
#include "runtime/manager/core.hpp"
#include "runtime/manager/usage_accounting.hpp"

namespace heddle {

/// Reads the configuration again and applies it, all or nothing.
class Reloader {
 public:
  /// The functions are those of `ManagerSetup`.
  Reloader(ManagerCore& core, UsageAccounting& usage, std::function<LoadedConfig()> reread,
           std::function<void(const Config&)> on_reloaded)
      : core_{core},
        usage_{usage},
        reread_{std::move(reread)},
        on_reloaded_{std::move(on_reloaded)},
        inbox_{core.actors} {}

  void reload(const Reply& reply);

 private:
  void apply(LoadedConfig loaded, const Reply& reply);
  void refuse(const wire::Failure& why, const Reply& reply) const;

  ManagerCore& core_;
  UsageAccounting& usage_;
  std::function<LoadedConfig()> reread_;
  std::function<void(const Config&)> on_reloaded_;
  Inbox inbox_;
};

}  // namespace heddle
