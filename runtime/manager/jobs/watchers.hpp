#pragma once

#include <list>
#include <map>

#include "runtime/manager/session.hpp"
#include "runtime/manager/store/store.hpp"

namespace heddle {

/// The clients that are waiting for news of a job. They hear nothing that a crash could undo.
class Watchers {
 public:
  Watchers(Loop& loop, Store& store) : loop_{loop}, store_{store} {}

  void watch(const JobRecord& job, const wire::Watch& watch, Reply reply);
  void await_end(const JobRecord& job, Reply reply);
  void on_change(const JobRecord& job);

 private:
  struct Poll {
    std::uint64_t cursor = 0;
    Reply reply;
    Loop::Timer timer;
    bool has_news = false;
  };

  struct Audience {
    std::list<Poll> polls;
    std::vector<Reply> awaiting_end;
  };

  void tell(const Reply& reply, wire::Body news);
  void answer_after(Loop::Clock::duration delay, JobId job, std::list<Poll>::iterator poll);

  Loop& loop_;
  Store& store_;
  std::map<JobId, Audience> audiences_;
};

}  // namespace heddle
