#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "runtime/manager/session_owned.hpp"

namespace heddle {

/// The jobs that have a client which reads all their output, and the nodes that have to know.
class Attachments {
 public:
  using Remind = std::function<void(const std::string& node, JobId job)>;

  Attachments(Loop& loop, Remind remind) : loop_{loop}, owned_{loop}, remind_{std::move(remind)} {}

  /// For as long as that client is connected. Returns whether the job had none before.
  bool attach(JobId job, const Reply& client);

  /// Notes that the job has output on that node. Returns whether the job is attached.
  bool note_node(JobId job, const std::string& node);

 private:
  void keep_reminding();

  Loop& loop_;
  SessionOwned owned_;
  Remind remind_;
  std::map<JobId, std::set<std::string>> nodes_;
  Loop::Timer next_reminder_;
};

}  // namespace heddle
