#pragma once

#include <map>

#include "runtime/agent/keeper/stdio_stream.hpp"

namespace heddle::keeper {

/// The channels of one attempt: its own, if it has input, and one for each guest. A guest is a
/// child of the attempt's shepherd, so it is in the family and ends with it.
class StreamMux {
 public:
  StreamMux(const Launch& launch, const TaskCgroup& cgroup, StdioStream::Respond respond)
      : launch_{launch}, cgroup_{cgroup}, respond_{std::move(respond)} {}

  /// Starts the task's first process, with a channel if its launch asks for one.
  Leader start_task(Streams streams);

  void serve(std::uint64_t ticket, channel::Call call);
  void on_exit(pid_t pid, int status);
  /// The task is ending: no guest is let in, and terminals are hung up, since shells ignore TERM.
  void close_doors();
  /// No process is left.
  void on_empty(const Outcome& outcome);

  void pump();
  void add_events(std::vector<pollfd>& events) const;
  std::vector<std::uint64_t> guests() const;

  /// Whether the task's own terminal, or a guest, has something left to tell its client.
  bool task_has_more() const;
  bool guests_have_more() const;
  /// Of the task's own terminal.
  std::string unread() const;

 private:
  struct Line {
    StdioStream conduit;
    Leader leader;  ///< Its pid is 0 once it has exited.
  };

  channel::Answer admit(std::uint64_t guest, const channel::Open& open);
  void signal(const Line& line, int number) const;

  const Launch& launch_;
  const TaskCgroup& cgroup_;
  StdioStream::Respond respond_;
  std::map<std::uint64_t, Line> lines_;
  bool closed_ = false;
};

}  // namespace heddle::keeper
