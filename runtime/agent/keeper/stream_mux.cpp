#include "runtime/agent/keeper/stream_mux.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/overloaded.hpp"
#include "runtime/agent/keeper/process_tree.hpp"
#include "runtime/agent/keeper/processes.hpp"

namespace heddle::keeper {
namespace {

constexpr std::uint64_t own = 0;

}  // namespace

Leader StreamMux::start_task(Streams streams) {
  if (launch_.input == Input::nothing) return spawn(launch_, streams, cgroup_);
  StdioStream conduit{launch_.input, launch_.window, streams};
  auto leader = spawn(launch_, streams, cgroup_);
  lines_.emplace(own, Line{std::move(conduit), Leader{leader.pid}});
  return leader;
}

void StreamMux::serve(std::uint64_t ticket, channel::Call call) {
  const auto found = lines_.find(call.guest);
  if (found == lines_.end()) {
    const auto* open = std::get_if<channel::Open>(&call.request);
    return respond_(ticket, open && call.guest != own
                                ? admit(call.guest, *open)
                                : channel::refusal("the node has no such process"));
  }
  auto& line = found->second;
  const auto done = [&] { respond_(ticket, {.done = true}); };
  std::visit(Overloaded{[&](channel::Open&) { done(); },
                        [&](channel::Feed& feed) { line.conduit.await(ticket, std::move(feed)); },
                        [&](channel::Listen& listen) { line.conduit.await(ticket, listen); },
                        [&](channel::Signal& order) {
                          signal(line, order.number);
                          done();
                        },
                        [&](channel::Close&) {
                          signal(line, SIGKILL);
                          lines_.erase(found);
                          done();
                        }},
             call.request);
}

channel::Answer StreamMux::admit(std::uint64_t guest, const channel::Open& open) try {
  if (closed_) return channel::refusal("the task is ending");
  if (lines_.size() - lines_.count(own) >= limits::guests_per_task) {
    return channel::refusal(
        fmt::format("a task runs at most {} such commands at once", limits::guests_per_task));
  }
  auto launch = launch_;
  launch.command = open.command;
  launch.input = open.input;
  launch.output_files.clear();
  launch.script.reset();
  if (!open.terminal_type.empty()) launch.env["TERM"] = open.terminal_type;

  Streams streams;
  StdioStream conduit{open.input, open.window, streams};
  lines_.emplace(guest, Line{std::move(conduit), spawn_guest(launch, streams, cgroup_)});
  return {.done = true};
} catch (const Error& fault) {
  return channel::refusal(fault.what());
}

void StreamMux::signal(const Line& line, int number) const {
  const pid_t leader = line.leader.pid;
  if (leader == 0) return;
  // A container's leader is its usher, whose group a shell leaves if the runtime has become that.
  const auto runtime = launch_.container_spec ? eldest(children_of(leader)) : std::nullopt;
  ::kill(-leader, number);
  if (runtime && runtime->group == runtime->pid) ::kill(-runtime->pid, number);
}

void StreamMux::on_exit(pid_t pid, int status) {
  for (auto& [guest, line] : lines_) {
    if (line.leader.pid != pid) continue;
    line.leader.pid = 0;
    if (guest == own) continue;  // The task's terminal lasts as long as its family.
    auto outcome = outcome_of(status);
    if (line.leader.explain(outcome))
      outcome.message = with_advice(outcome.message, std::exchange(outcome.advice, {}));
    if (closed_ && outcome.state != State::succeeded) outcome.message = channel::task_has_ended;
    line.conduit.on_exit(std::move(outcome));
  }
}

void StreamMux::close_doors() {
  if (std::exchange(closed_, true)) return;
  for (const auto& [guest, line] : lines_) {
    if (line.conduit.is_terminal()) signal(line, SIGHUP);
  }
}

void StreamMux::on_empty(const Outcome& outcome) {
  closed_ = true;
  if (lines_.contains(own)) lines_.at(own).conduit.on_exit(outcome);
}

void StreamMux::pump() {
  for (auto& [guest, line] : lines_) line.conduit.pump(respond_);
}

void StreamMux::add_events(std::vector<pollfd>& events) const {
  for (const auto& [guest, line] : lines_) line.conduit.add_events(events);
}

std::vector<std::uint64_t> StreamMux::guests() const {
  std::vector<std::uint64_t> guests;
  for (const auto& [guest, line] : lines_) {
    if (guest != own) guests.push_back(guest);
  }
  return guests;
}

bool StreamMux::task_has_more() const {
  return lines_.contains(own) && !lines_.at(own).conduit.is_drained();
}

bool StreamMux::guests_have_more() const {
  return std::ranges::any_of(lines_, [](const auto& entry) {
    return entry.first != own && !entry.second.conduit.has_told_its_end();
  });
}

std::string StreamMux::unread() const {
  return lines_.contains(own) ? lines_.at(own).conduit.unread() : "";
}

}  // namespace heddle::keeper
