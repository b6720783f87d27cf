#include "protocol/model/log_files.hpp"

#include <map>

#include "runtime/client/follower.hpp"

namespace heddle {
namespace {

/// Reads a container's files whenever there is news of its job, and once more when it has ended.
class LogFileReader {
 public:
  LogFileReader(Connection& connection, JobId job, const Watcher& watcher)
      : connection_{connection}, job_{job}, watcher_{watcher} {}

  JobSummary run() {
    auto streams = watcher_;
    streams.on_attempt = std::bind_front(&LogFileReader::on_attempt, this);
    streams.on_progress = std::bind_front(&LogFileReader::on_progress, this);
    streams.on_output_lost = std::bind_front(&LogFileReader::on_lost, this);
    if (watcher_.file == "stdout" || watcher_.file == "stderr") {
      streams.on_output = std::bind_front(&LogFileReader::on_stream, this);
    } else if (!watcher_.file.empty()) {
      streams.on_output = {};
    }
    return (watcher_.follow ? follow_job : recount_job)(connection_, job_, streams);
  }

 private:
  struct Container {
    TaskStatus status;
    std::map<std::string, std::uint64_t> delivered;  ///< By file.
    bool is_lost = false;
  };

  Container& container_of(const TaskStatus& attempt) {
    auto& container = containers_[attempt.index];
    container.status = attempt;
    return container;
  }

  void on_attempt(const TaskStatus& attempt) {
    auto& container = container_of(attempt);
    if (is_final(attempt.state)) {
      catch_up(container);
      containers_.erase(attempt.index);
    }
    if (watcher_.on_attempt) watcher_.on_attempt(attempt);
  }

  void on_progress(const JobSummary& job) {
    for (auto& [task, container] : containers_) catch_up(container);
    if (watcher_.on_progress) watcher_.on_progress(job);
  }

  void on_lost(const TaskStatus& attempt, std::string_view why) {
    if (!std::exchange(container_of(attempt).is_lost, true) && watcher_.on_output_lost)
      watcher_.on_output_lost(attempt, why);
  }

  // In the log folder, these two names are links to the container's streams.
  void on_stream(const TaskStatus& attempt, Stream stream, std::string_view bytes) const {
    if (watcher_.file == (stream == Stream::out ? "stdout" : "stderr"))
      deliver(attempt, watcher_.file, bytes);
  }

  void deliver(const TaskStatus& attempt, std::string_view name, std::string_view bytes) const {
    if (watcher_.on_file) return watcher_.on_file(attempt, name, bytes);
    if (watcher_.on_output && !bytes.empty()) watcher_.on_output(attempt, Stream::out, bytes);
  }

  void catch_up(Container& container) {
    if (!watcher_.file.empty()) return read_on(container, watcher_.file);
    const auto listing = ask(container, wire::whole_log_folder, 0);
    if (!listing) return;
    for (const auto& name : listing->files) read_on(container, name);
  }

  void read_on(Container& container, const std::string& name) {
    // Only as far as it reached at first, or a busy file would keep the others from their turn.
    std::optional<std::uint64_t> end;
    for (bool more = true; more;) {
      const auto known = container.delivered.find(name);
      const bool is_new = known == container.delivered.end();
      const auto from = is_new ? 0 : known->second;
      const auto output = ask(container, name, from);
      if (!output || output->files != std::vector{name}) return;
      if (output->written.out < from) return start_again(container, name);
      if (is_new || !output->out.empty()) deliver(container.status, name, output->out);
      container.delivered[name] = from + output->out.size();
      end = end.value_or(output->written.out);
      more = !output->out.empty() && from + output->out.size() < end;
    }
  }

  /// For a file that has shrunk, as one does when its logger rolls it over.
  void start_again(Container& container, const std::string& name) {
    container.delivered[name] = 0;
    read_on(container, name);
  }

  std::optional<wire::Output> ask(const Container& container, const std::string& name,
                                  std::uint64_t from) {
    const auto& status = container.status;
    // A follower waits for a node to return: now for an ended container, and else at the next news.
    const bool waits = watcher_.follow && is_final(status.state);
    const wire::ReadOutput read{.node = status.node,
                                .key = {0, job_, status.index, status.attempts},
                                .from = {from, 0},
                                .patience = std::chrono::seconds{waits ? 2 : 0},
                                .file = name};
    while (!container.is_lost) {
      auto answer = connection_.ask(read);
      auto* const output = std::get_if<wire::Output>(&answer);
      if (output == nullptr) {
        if (waits || !watcher_.follow) on_lost(status, std::get<wire::Failure>(answer).message);
        break;
      }
      if (!waits || output->complete || output->written != OutputOffsets{})
        return std::move(*output);
    }
    return std::nullopt;
  }

  Connection& connection_;
  JobId job_;
  const Watcher& watcher_;
  std::map<std::uint32_t, Container> containers_;  ///< By task, since none has a second attempt.
};

}  // namespace

JobSummary watch_log_files(Connection& connection, JobId job, const Watcher& watcher) {
  return LogFileReader{connection, job, watcher}.run();
}

}  // namespace heddle
