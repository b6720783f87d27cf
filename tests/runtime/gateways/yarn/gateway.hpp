#pragma once

#include "protocol/yarn/client.pb.h"
#include "protocol/yarn/master.pb.h"
#include "tests/cluster/cluster.hpp"
#include "tests/runtime/gateways/yarn/hadoop.hpp"

namespace heddle::testing {

pb::LaunchContext running(const std::string& command);
pb::LaunchContext::File file_at(
    const std::string& path, const std::string& link,
    pb::LaunchContext::Source::Type type = pb::LaunchContext::Source::FILE);
pb::ResourceRequest asking(int count, int memory_mb = 512);

/// A real cluster with a gateway. Containers can write in its folder "open".
class Gateway : public Cluster {
 public:
  Gateway();

  /// In place of any that is running.
  void restart_manager(const std::string& options = {});
  void stop_manager();
  const std::string& address() const { return address_; }
  /// As the test's own user.
  Hadoop client() const;

  /// Of 512 MiB, for the default queue.
  pb::Submit submission(const pb::LaunchContext& master) const;
  pb::ApplicationReport report(const pb::ApplicationId& id) const;
  pb::ApplicationReport final_report(const pb::ApplicationId& id) const;

 private:
  std::string address_;
  Process* manager_ = nullptr;
};

}  // namespace heddle::testing
