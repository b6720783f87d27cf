#pragma once

#include <map>

#include "runtime/agent/task_table.hpp"

namespace heddle {

/// Passes calls on channels to the launcher, and sees that each is answered in time, if only with
/// nothing. So neither the keeper nor a shepherd has to keep track of who is still waiting.
class ChannelServer {
 public:
  /// Tickets count up from `instance`, so that none is taken for an earlier agent's.
  ChannelServer(Loop& loop, Launcher& launcher, const TaskTable& tasks, std::uint64_t instance,
                std::function<void(wire::Envelope)> send)
      : loop_{loop},
        launcher_{launcher},
        tasks_{tasks},
        last_ticket_{instance},
        send_{std::move(send)} {}

  void serve(std::uint64_t number, channel::Call call);
  void answer(std::uint64_t ticket, channel::Answer answer);
  void on_ended(const AttemptKey& key);
  /// The connection that the calls came by has closed.
  void drop_all() { waiting_.clear(); }

 private:
  struct Waiting {
    std::uint64_t number = 0;
    AttemptKey key;
    Loop::Timer patience;
  };

  Loop& loop_;
  Launcher& launcher_;
  const TaskTable& tasks_;
  std::uint64_t last_ticket_;
  std::function<void(wire::Envelope)> send_;
  std::map<std::uint64_t, Waiting> waiting_;  ///< By ticket.
};

}  // namespace heddle
