#pragma once

#include <functional>
#include <thread>

#include "runtime/manager/election/election.hpp"

namespace heddle::etcd {

/// Keeps taking part in the election, on a thread of its own, so that no amount of work on the
/// manager's loop costs it its lease.
class Campaign {
 public:
  /// How things stand after a round.
  struct News {
    Roster roster;  ///< The last that could be read.
    std::shared_ptr<Term> term;
    std::optional<Error> trouble;
    bool may_pass = true;  ///< The trouble, with no change to this manager's options.
  };

  /// `tell` is called on that thread. Throws `Error` if one of the target's files cannot be used.
  Campaign(const Target& target, Member self, std::string certificate,
           std::function<void(const News&)> tell);

 private:
  void run(const std::stop_token& stop);

  Election election_;
  std::function<void(const News&)> tell_;
  std::jthread thread_;
};

}  // namespace heddle::etcd
