#pragma once

#include "tests/cluster/cluster.hpp"

namespace heddle::testing {

/// A manager with its gateway, two agents with a GPU each, and the Spark in $SPARK_HOME. Clients
/// run as nobody if the test is root's. The scripts of tests/pyspark/jobs are in their working
/// folder.
class Spark : public Cluster {
 public:
  Spark();

  Process& spark_submit(const std::string& arguments);
  /// One of Hadoop's own commands, such as "NodeCLI -list". It must succeed.
  std::string hadoop(const std::string& command);
  void restart_manager();
  /// Moves the cluster to etcd, under two managers. Returns the leader.
  Process& elect_managers();

  /// Those of the first job, other than its master.
  std::vector<Json> running_executors();
  /// Waits until nothing is booked and no container's files are left.
  bool is_all_free();

  /// For the name of a file that clients can write.
  static std::string shared(const std::string& name) { return "client/" + name; }
  const std::string& user() const { return user_; }

 private:
  Process& start_client(const std::string& command);

  std::string user_;
  std::string gateway_;
  Process* manager_ = nullptr;
};

/// Waits for it, and shows all that it said unless it exits with `code`.
Result finish_with(int code, Process& client);

}  // namespace heddle::testing
