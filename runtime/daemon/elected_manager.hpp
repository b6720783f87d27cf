#pragma once

#include <atomic>

#include "runtime/base/posix/descriptor.hpp"
#include "runtime/daemon/manager_service.hpp"
#include "runtime/daemon/standby.hpp"
#include "runtime/manager/election/campaign.hpp"

namespace heddle {

/// One of several managers over etcd. It stands by until it is elected, is then a manager like any
/// other that has just started, and stands by again when its term ends.
class ElectedManager {
 public:
  /// Throws `Error`. So does the loop, for a fault that waiting will not mend.
  ElectedManager(AsioLoop& loop, ManagerOptions options, Log log);

  void reload();

 private:
  /// Keeps its ports the same from term to term.
  etcd::Member settle_addresses();
  void pin(std::string& address);

  /// On the campaign's thread.
  void pass_on(const etcd::Campaign::News& news);
  void on_news(const etcd::Campaign::News& news);
  void note_trouble(const std::optional<Error>& trouble);
  void take_office(const etcd::Campaign::News& news);
  void stand_by(const etcd::Roster& roster);
  void keep_files(const etcd::Roster& roster);

  AsioLoop& loop_;
  ManagerOptions options_;
  Log log_;
  etcd::Target target_;
  std::vector<Descriptor> ports_;
  etcd::Member self_;
  std::optional<etcd::Roster> known_;  ///< That which its files have.
  std::string trouble_;
  std::atomic<int> unread_news_ = 0;
  etcd::Campaign campaign_;
  // These end first, so that it serves no more once it has resigned.
  std::shared_ptr<etcd::Term> term_;
  std::optional<ManagerService> leader_;
  std::optional<Standby> standby_;
};

}  // namespace heddle
