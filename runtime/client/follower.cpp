#include "runtime/client/follower.hpp"

#include <map>
#include <utility>

namespace heddle {
namespace {

using namespace std::chrono_literals;
using CallId = Connection::CallId;

constexpr auto progress_patience = 1s;
constexpr auto read_patience = 2s;
constexpr auto read_patience_when_others_wait = 50ms;
// Running and ended attempts each have this many, so that silent tasks hold up no finished one.
constexpr std::size_t reads_at_once = 100;
static_assert(2 * reads_at_once < limits::calls_in_flight);

bool concerns(const Watcher& watcher, const wire::Attempt& attempt) {
  const auto& key = attempt.key;
  return watcher.task.value_or(key.task) == key.task &&
         watcher.attempt.value_or(key.number) == key.number;
}

/// An attempt, and how much of its output has been delivered.
struct Tail {
  wire::Attempt attempt;
  OutputOffsets delivered;

  bool has_ended() const { return is_final(attempt.status.state); }
  bool is_drained() const {
    return has_ended() && delivered.out >= attempt.output.out &&
           delivered.err >= attempt.output.err;
  }
  wire::ReadOutput next_read(std::chrono::milliseconds patience, const Watcher& watcher) const {
    return {attempt.status.node, attempt.key, delivered, patience, watcher.attach};
  }
  void deliver(const wire::Output& output, const Watcher& watcher) {
    delivered.out += output.skipped.out + output.out.size();
    delivered.err += output.skipped.err + output.err.size();
    deliver(Stream::out, output.skipped.out, output.out, watcher);
    deliver(Stream::err, output.skipped.err, output.err, watcher);
  }

  void deliver(Stream stream, std::uint64_t skipped, std::string_view bytes,
               const Watcher& watcher) const {
    if (skipped > 0 && watcher.on_gap) {
      watcher.on_gap(attempt.status, stream, skipped);
    } else if (skipped > 0 && watcher.on_output_lost) {
      watcher.on_output_lost(attempt.status,
                             "its node has dropped the middle, for want of disk space");
    }
    if (!bytes.empty()) watcher.on_output(attempt.status, stream, bytes);
  }
};

class Follower {
 public:
  Follower(Connection& connection, JobId job, const Watcher& watcher)
      : connection_{connection}, watcher_{watcher}, progress_{.job = {.id = job}} {}
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  ~Follower() {
    connection_.abandon(watch_);
    for (const auto& [call, read] : reads_) connection_.abandon(call);
  }

  JobSummary run() {
    const auto is_ours = [this](CallId call) { return call == watch_ || reads_.contains(call); };
    while (expects_news() || !entries_.empty()) {
      ask();
      auto [call, answer] = connection_.receive(is_ours, std::nullopt);
      if (call == watch_) {
        on_progress(Connection::unwrap<wire::Progress>(std::move(answer)));
      } else {
        on_read(reads_.extract(call).mapped(), answer);
      }
    }
    return progress_.job;
  }

 private:
  struct Entry : Tail {
    bool announced = false;
    bool reading = false;
    OutputOffsets confirmed;  ///< To its node, by a read from there.
  };
  /// The attempts that await a read, and how many reads are under way.
  struct Lane {
    std::deque<AttemptKey> waiting;
    std::size_t reading = 0;
  };
  struct Read {
    AttemptKey key;
    Lane* lane = nullptr;
  };

  bool expects_news() const { return progress_.more || !is_final(progress_.job.state); }

  void ask() {
    // A reader that has fallen behind hears no more until it catches up, which bounds its memory.
    if (watch_ == 0 && expects_news() && ended_.waiting.size() < limits::page_items) {
      watch_ = connection_.send(
          wire::Watch{progress_.job.id, progress_.cursor, progress_patience, watcher_.attach});
    }
    start_reads(ended_);
    start_reads(running_);
  }

  void start_reads(Lane& lane) {
    for (; lane.reading < reads_at_once && !lane.waiting.empty(); lane.waiting.pop_front()) {
      const auto found = entries_.find(lane.waiting.front());
      if (found == entries_.end()) continue;
      auto& [key, entry] = *found;
      if (&lane != &lane_of(entry) || std::exchange(entry.reading, true)) continue;
      const bool crowded = lane.reading + lane.waiting.size() > reads_at_once;
      const auto read =
          entry.next_read(crowded ? read_patience_when_others_wait : read_patience, watcher_);
      entry.confirmed = entry.delivered;
      reads_[connection_.send(read)] = {key, &lane};
      ++lane.reading;
    }
  }

  Lane& lane_of(const Entry& entry) { return entry.has_ended() ? ended_ : running_; }

  void on_progress(wire::Progress progress) {
    watch_ = 0;
    progress_ = std::move(progress);
    for (const auto& key : std::exchange(unreadable_, {})) running_.waiting.push_back(key);
    for (auto& attempt : progress_.changed) {
      if (!concerns(watcher_, attempt)) continue;
      const auto key = attempt.key;
      entries_[key].attempt = std::move(attempt);
      attend_to_task_of(key);
    }
    if (watcher_.on_progress) watcher_.on_progress(progress_.job);
  }

  void on_read(const Read& read, const wire::Body& answer) {
    --read.lane->reading;
    const auto found = entries_.find(read.key);
    if (found == entries_.end()) return;
    auto& entry = found->second;
    entry.reading = false;

    const bool asked_after_end = read.lane == &ended_;
    if (const auto* const output = std::get_if<wire::Output>(&answer)) {
      entry.deliver(*output, watcher_);
      // Asking again would spin until the news of its end arrives.
      if (output->complete && !entry.has_ended()) return unreadable_.push_back(read.key);
      if (asked_after_end && output->complete && !entry.is_drained()) {
        give_up(entry, "its node no longer has all of it");
      }
    } else if (asked_after_end && !entry.is_drained()) {
      give_up(entry, std::get<wire::Failure>(answer).message);
    } else if (!entry.has_ended()) {
      return unreadable_.push_back(read.key);
    }
    attend_to_task_of(read.key);
  }

  void give_up(Entry& entry, std::string_view why) {
    entry.attempt.output = {};
    if (watcher_.on_output_lost) watcher_.on_output_lost(entry.attempt.status, why);
  }

  /// A task's attempts are reported in order, so only its earliest is read.
  void attend_to_task_of(AttemptKey key) {
    key.number = 0;
    for (auto next = entries_.lower_bound(key);
         next != entries_.end() && next->first.task == key.task; next = entries_.erase(next)) {
      auto& entry = next->second;
      if (!entry.has_ended() && !std::exchange(entry.announced, true)) report(entry);
      // Until then its node keeps the output, and may make the job's other tasks wait.
      const bool owes_word =
          watcher_.attach && expects_news() && entry.confirmed != entry.delivered;
      if (watcher_.on_output && (!entry.is_drained() || owes_word)) {
        return lane_of(entry).waiting.push_back(next->first);
      }
      if (!entry.has_ended()) return;
      report(entry);
    }
  }

  void report(const Entry& entry) const {
    if (watcher_.on_attempt) watcher_.on_attempt(entry.attempt.status);
  }

  Connection& connection_;
  const Watcher& watcher_;
  wire::Progress progress_;
  CallId watch_ = 0;
  std::map<AttemptKey, Entry> entries_;
  Lane running_;
  Lane ended_;
  std::vector<AttemptKey> unreadable_;  ///< For now. Tried again with the next news.
  std::map<CallId, Read> reads_;
};

void read_so_far(Connection& connection, Tail tail, const Watcher& watcher) {
  std::optional<OutputOffsets> goal;  // A task may write faster than this reads.
  for (bool more = true; more && !tail.is_drained();) {
    const auto answer = connection.ask(tail.next_read({}, watcher));
    const auto* const output = std::get_if<wire::Output>(&answer);
    if (output == nullptr) {
      if (!watcher.on_output_lost) return;
      return watcher.on_output_lost(tail.attempt.status, std::get<wire::Failure>(answer).message);
    }
    const auto before = tail.delivered;
    tail.deliver(*output, watcher);
    if (!goal) goal = output->written;
    more = tail.delivered != before &&
           (tail.delivered.out < goal->out || tail.delivered.err < goal->err);
  }
  if (tail.has_ended() && !tail.is_drained() && watcher.on_output_lost) {
    watcher.on_output_lost(tail.attempt.status, "its node no longer has all of it");
  }
}

}  // namespace

JobSummary follow_job(Connection& connection, JobId job, const Watcher& watcher) {
  return Follower{connection, job, watcher}.run();
}

JobSummary recount_job(Connection& connection, JobId job, const Watcher& watcher) {
  std::map<std::uint32_t, wire::Attempt> latest;
  wire::Progress progress{.more = true};
  while (progress.more) {
    progress = connection.call<wire::Progress>(wire::Watch{job, progress.cursor});
    for (auto& attempt : progress.changed) {
      if (concerns(watcher, attempt)) latest[attempt.key.task] = std::move(attempt);
    }
  }
  for (const auto& [task, attempt] : latest) {
    const bool ended = is_final(attempt.status.state);
    if (watcher.on_attempt && !ended) watcher.on_attempt(attempt.status);
    if (watcher.on_output) read_so_far(connection, {attempt}, watcher);
    if (watcher.on_attempt && ended) watcher.on_attempt(attempt.status);
  }
  if (watcher.on_progress) watcher.on_progress(progress.job);
  return progress.job;
}

}  // namespace heddle
