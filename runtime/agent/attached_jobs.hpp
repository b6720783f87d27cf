#pragma once

#include <map>

#include "runtime/agent/keeper/launcher.hpp"
#include "runtime/base/loop/loop.hpp"

namespace heddle {

/// The jobs whose clients are attached, for which the node drops no unread output. One counts for
/// as long as the manager keeps naming it, or is away and so cannot.
class AttachedJobs {
 public:
  AttachedJobs(Loop& loop, Launcher& launcher) : loop_{loop}, launcher_{launcher} {}

  void note(std::uint64_t epoch, JobId job);
  bool contains(std::uint64_t epoch, JobId job) const { return silences_.contains({epoch, job}); }
  void set_connected(bool connected) { connected_ = connected; }

 private:
  void renew();

  Loop& loop_;
  Launcher& launcher_;
  std::map<AttemptKey, int> silences_;  ///< The periods since each was last named.
  bool connected_ = false;
  Loop::Timer next_renewal_;
};

}  // namespace heddle
