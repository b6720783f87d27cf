#include "runtime/sim/cluster/simulated_launcher.hpp"

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

std::string chunk_of(const std::string& file, std::uint64_t from) {
  return from < file.size() ? file.substr(from, limits::output_chunk_bytes) : "";
}

}  // namespace

void SimulatedLauncher::open(Handlers handlers) {
  opening_ = loop_.after({}, [this, handlers = std::move(handlers)] {
    handlers_ = handlers;
    Opened opened;
    for (const auto& [key, process] : processes_) {
      opened.held.push_back({key, process.launch.devices, process.outcome});
    }
    handlers.on_open(std::move(opened));
  });
}

void SimulatedLauncher::close() {
  opening_ = {};
  handlers_ = {};
}

void SimulatedLauncher::start(const Launch& launch, const std::vector<DeviceNode>&) {
  const auto [entry, is_new] = processes_.try_emplace(launch.key, Process{.launch = launch});
  if (!is_new) return;
  auto& process = entry->second;
  using enum TestCluster::NodeFault;
  if (fault_ == missing_files) {
    return fail_to_start(process, {.state = State::failed,
                                   .exit_code = exit_code::not_found,
                                   .message = "the command was not found on the node",
                                   .cause = EndCause::missing});
  }
  if (fault_ == cannot_start) {
    return fail_to_start(process, {.state = State::failed,
                                   .message = "the node cannot start another process",
                                   .cause = EndCause::node});
  }
  if (launch.lease.count() > 0) {
    if (!is_within_lease(launch)) return fail_to_start(process, {.message = lease_ran_out});
    mind_fence(process);
  }

  checker_.on_start(node_, launch);
  process.started = true;
  const auto& script = process.script =
      fault_ == tasks_fail ? Script{.runs_for = std::chrono::milliseconds{10}, .exit_code = 1}
                           : scripts_(launch);
  if (!script.output.empty()) write(launch.key, Stream::out, script.output);

  if (script.runs_for) {
    process.own_end = loop_.after(*script.runs_for, [this, &process] {
      if (process.script.is_lost && !process.verdict)
        process.verdict = {.message = "its shepherd process died"};
      exit(AttemptKey{process.launch.key}, process.script.exit_code);
    });
  }
  process.since = loop_.now();
  set_alarms(process);
  if (launch.port != 0 && handlers_.on_stats) handlers_.on_stats({launch.key, launch.port});
}

void SimulatedLauncher::fail_to_start(Process& process, Outcome outcome) {
  process.verdict = std::move(outcome);
  process.kill =
      loop_.after({}, [this, &process] { conclude(process, Outcome{process.verdict.value()}); });
}

void SimulatedLauncher::retime(const Retime& retime) {
  auto* const process = find_running(retime.key);
  if (process == nullptr) return;
  retime.apply_to(process->launch);
  set_alarms(*process);
}

void SimulatedLauncher::call(std::uint64_t ticket, channel::Call) {
  handlers_.on_answer(ticket, channel::refusal("a script has no input and no guests"));
}

void SimulatedLauncher::set_alarms(Process& process) {
  const auto& launch = process.launch;
  const auto age = loop_.now() - process.since;
  const auto until = [age](Loop::Clock::duration span) { return span - std::min(age, span); };
  process.warning = {};
  process.time_limit = {};
  if (launch.warning == 0 || launch.warn_after > age) {
    process.warned = false;
    process.notices.of_time_limit(std::nullopt);
  }
  if (launch.warning != 0 && !process.warned) {
    process.warning = loop_.after(until(launch.warn_after), [this, &process] {
      process.warned = true;
      process.notices.of_time_limit(process.launch.time_limit);
      warn(process, process.launch.warning);
    });
  }
  if (launch.time_limit.count() == 0) return;
  process.time_limit = loop_.after(until(launch.time_limit), [this, &process] {
    terminate(process,
              {State::timed_out, exit_code::timed_out,
               "it passed its time limit of " + format_duration(process.launch.time_limit)});
  });
}

void SimulatedLauncher::stop(const AttemptKey& key) {
  const auto found = processes_.find(key);
  if (found != processes_.end()) terminate(found->second, {State::cancelled, exit_code::cancelled});
}

void SimulatedLauncher::notify(const Notice& notice) {
  auto* const process = find_running(notice.key);
  if (process == nullptr) return;
  process->notices.of_preemption(notice, loop_.now());
  warn(*process, notice.signal);
}

void SimulatedLauncher::evict(const Eviction& eviction) {
  auto* const process = find_running(eviction.key);
  if (process == nullptr) return;
  if (!process->verdict) process->verdict = evicted(eviction.reason);
  process->kill = loop_.after({}, [this, key = eviction.key] { exit(key, 0); });
}

SimulatedLauncher::Process* SimulatedLauncher::find_running(const AttemptKey& key) {
  const auto found = processes_.find(key);
  return found != processes_.end() && found->second.started ? &found->second : nullptr;
}

void SimulatedLauncher::warn(Process& process, int signal) {
  if (process.verdict) return;
  const auto key = process.launch.key;
  checker_.on_warning(key, signal);
  const auto exit_in = [&](Loop::Clock::duration delay, int code) {
    process.end_by_signal = loop_.after(delay, [this, key, code] { exit(key, code); });
  };
  const auto& script = process.script;
  if (signal == SIGTERM) {
    if (!script.ignores_sigterm) exit_in({}, exit_code::signal_base + SIGTERM);
  } else if (script.checkpoints_in && !process.end_by_signal.is_pending()) {
    exit_in(*script.checkpoints_in, script.exit_code);
  }
}

void SimulatedLauncher::terminate(Process& process, Outcome verdict) {
  if (process.verdict || process.outcome) return;
  process.verdict = std::move(verdict);
  const auto grace =
      process.script.ignores_sigterm ? process.launch.kill_grace : Loop::Clock::duration{};
  process.kill = loop_.after(grace, [this, key = process.launch.key] { exit(key, 0); });
}

void SimulatedLauncher::renew_leases(Loop::Clock::time_point sent) {
  renewed_ = std::max(renewed_.value_or(sent), sent);
}

bool SimulatedLauncher::is_within_lease(const Launch& launch) const {
  return renewed_ && loop_.now() < *renewed_ + fence_of(launch).term;
}

void SimulatedLauncher::mind_fence(Process& process) {
  const auto [term, kill] = fence_of(process.launch);
  const auto age = loop_.now() - renewed_.value_or(Loop::Clock::time_point{});
  if (is_within_lease(process.launch)) {
    process.fence = loop_.after(term - age, [this, &process] { mind_fence(process); });
    return;
  }
  terminate(process, {.message = lease_ran_out});
  process.fence = loop_.after(kill - age, [this, key = process.launch.key] { exit(key, 0); });
}

void SimulatedLauncher::wipe() {
  for (const auto* const launch : running()) checker_.on_end(launch->key, State::lost);
  checker_.on_wiped(node_);
  processes_.clear();
  renewed_.reset();
}

void SimulatedLauncher::exit(const AttemptKey& key, int code) {
  auto& process = processes_.at(key);
  const Outcome own{code == 0 ? State::succeeded : State::failed, code};
  auto outcome = process.verdict.value_or(process.notices.judge(own, loop_.now()));
  if (const auto files = files_.find(key); files != files_.end()) {
    outcome.output = {files->second.out.size(), files->second.err.size()};
  }
  checker_.on_end(key, outcome.state);
  conclude(process, outcome);
}

void SimulatedLauncher::conclude(Process& process, const Outcome& outcome) const {
  const auto key = process.launch.key;
  process = {.launch = std::move(process.launch), .outcome = outcome};
  if (handlers_.on_ended) handlers_.on_ended(key, outcome);
}

void SimulatedLauncher::forget(const AttemptKey& key) {
  const auto found = processes_.find(key);
  if (found != processes_.end() && found->second.outcome) processes_.erase(found);
}

void SimulatedLauncher::write(const AttemptKey& key, Stream stream, const std::string& bytes) {
  (stream == Stream::out ? files_[key].out : files_[key].err) += bytes;
}

Launcher::Output SimulatedLauncher::read_output(const AttemptKey& key, OutputOffsets from) {
  const auto files = files_.find(key);
  if (files == files_.end()) return {};
  const auto& written = files->second;
  return {chunk_of(written.out, from.out),
          chunk_of(written.err, from.err),
          {written.out.size(), written.err.size()}};
}

std::vector<const Launch*> SimulatedLauncher::running() const {
  std::vector<const Launch*> launches;
  for (const auto& [key, process] : processes_) {
    if (process.started) launches.push_back(&process.launch);
  }
  return launches;
}

}  // namespace heddle
