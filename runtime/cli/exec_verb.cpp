
#include <fmt/format.h>

#include "runtime/base/net/secret.hpp"
#include "runtime/cli/common_options.hpp"
#include "runtime/cli/console.hpp"
#include "runtime/cli/interruption.hpp"
#include "runtime/cli/stdin_pump.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/values.hpp"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

AttemptKey running_attempt(const JobStatus& status, std::optional<std::uint32_t> wanted) {
  const auto id = status.job.id;
  for (const auto& task : status.tasks) {
    if (task.state == State::running && wanted.value_or(task.index) == task.index)
      return {0, id, task.index, task.attempts};
  }
  if (!wanted)
    throw Error{fmt::format("job {} has no running task; its state is {}", id,
                            to_string(status.job.state))};
  if (*wanted >= status.job.counts.total) throw no_such_task(status.job, *wanted);
  const auto after = std::ranges::upper_bound(status.tasks, *wanted, {}, &TaskStatus::index);
  throw Error{fmt::format("task {} of job {} is not running; its state is {}", *wanted, id,
                          to_string(std::prev(after)->state))};
}

void on_outage(std::string_view why, std::uint32_t tries) {
  if (Interruption::cause() != 0) throw Error{std::string{why}, Error::Kind::unreachable};
  if (tries == 1) say(manager_is_away);
}

/// A command inside a task, joined to this process's streams and signals.
class Guest {
 public:
  Guest(fs::path cluster, const AttemptKey& key)
      : cluster_{std::move(cluster)}, key_{key}, end_{cluster_, {}, on_outage} {}

  int run(channel::Open open) {
    const auto input = open.input;
    auto outcome = end_.insist({key_, id_, std::move(open)}).end;
    if (!outcome) {
      outcome = converse(input);
      end_.call({key_, id_, channel::Close{}});
    }
    if (console_.failure() != EPIPE) console_.require_output();
    if (!outcome) return exit_code::signal_base + SIGPIPE;
    if (!outcome->message.empty() && Interruption::cause() == 0) console_.say(outcome->message);
    return outcome->exit_code;
  }

 private:
  std::optional<Outcome> converse(Input input) {
    const Interruption::Responder responder{[this] { pass_on_signal(); }};

    StdinPump pump{cluster_, key_.job, id_, input, [](const Error& fault) {
                     say(fault.what());
                     Interruption::request(SIGTERM);
                   }};
    pump.aim_at(key_.task, key_.number);
    return end_.listen(key_, id_, [this](Stream stream, std::string_view bytes) {
      console_.write(stream, bytes);
      return console_.failure() == 0;
    });
  }

  void pass_on_signal() const try {
    ChannelEnd{cluster_, {}, on_outage}.insist({key_, id_, channel::Signal{Interruption::cause()}});
  } catch (const Error& fault) {
    say(fault.what());
  }

  fs::path cluster_;
  AttemptKey key_;
  std::uint64_t id_ = random_id();
  ChannelEnd end_;
  Console console_;
};

int exec_in_task(const Invocation& invocation) {
  ClusterChoice cluster;
  std::optional<std::uint32_t> task;
  bool pty = false;
  const auto operands = invocation.parse(
      {cluster.option(),
       {"task", "N", "Which task (default: the first that runs)",
        [&](const std::string& index) { task = parse_task(index); }},
       switch_option("pty", "Give the command a terminal, joined to this one", pty)});
  const auto job = parse_job_id(operands.front());
  if (operands.size() == 1) throw invocation.misuse("there is no command to run");

  channel::Open open{.command = {operands.begin() + 1, operands.end()}};
  if (pty) {
    const char* type = std::getenv("TERM");
    open = {std::move(open.command), Input::terminal, own_window(), type != nullptr ? type : ""};
  }
  const auto key = running_attempt(cluster.connect().outline(job), task);
  const Interruption interruption;
  return Guest{cluster.find().value(), key}.run(std::move(open));
}

}  // namespace

constexpr Verb exec_verb{
    {"exec", "JOB -- COMMAND...", "Run a command inside a running task",
     "heddle exec 7 -- nvidia-smi\n"
     "heddle exec 7 --task 3 --pty -- bash",
     "The command has the task's user, folder, environment, devices and limits, and\n"
     "ends with the task."},
    exec_in_task,
    true};

}  // namespace heddle::cli
