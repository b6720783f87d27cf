#include "runtime/cli/command_line.hpp"

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "protocol/attempt.hpp"
#include "protocol/text.hpp"
#include "runtime/cli/console.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/exec/keeper.hpp"
#include "runtime/yarn/container/container.hpp"

namespace heddle {
namespace {

using namespace cli;

struct Verb {
  std::string_view heading;  ///< Of the part of --help that begins with this verb.
  Synopsis synopsis;
  int (*run)(const Invocation&) = nullptr;
  /// It exits with its tasks' codes, so Heddle's own errors need one that tasks rarely use.
  bool exits_as_tasks = false;
};

constexpr std::string_view job_operands = "[JOB.toml] [--] [COMMAND...]";

constexpr std::string_view run_details = R"(Examples:
  heddle run -- hostname
  heddle run -n 8 --gpus 0.5 -- python sweep.py
  heddle run --each shards.tsv -- ./index {}
  heddle run --gpus 1 --pty -- bash

No shell sees the command. Ctrl-C cancels the job. The exit code is that of the
first task to fail, or 124 for a time limit and 125 for Heddle's own errors.)";

constexpr std::string_view submit_details = R"(Examples:
  heddle submit --queue ml --gpus 8 -- python train.py
  heddle submit job.toml --priority 5

A job file has the job's options as keys, and command = ["program", "argument"].
Flags override it.)";

constexpr std::string_view exec_details = R"(Examples:
  heddle exec 7 -- nvidia-smi
  heddle exec 7 --task 3 --pty -- bash

The command has the task's user, folder, environment, devices and limits, and
ends with the task.)";

constexpr std::string_view retry_details = R"(Examples:
  heddle retry 7 --failed
  heddle retry 7 --task 3,10-19 --time 2h

With no choice of tasks, it takes all that did not succeed.)";

constexpr std::string_view usage_details = R"(Examples:
  heddle usage --since 30d --by user
  heddle usage --since 2026-03-01 --until 2026-03-31 --csv > march.csv)";

constexpr std::string_view check_details = R"(Examples:
  heddle check capacity-scheduler.xml resource-types.xml --total memory=1T,cpus=256
  heddle check capacity-scheduler.xml --to-toml > heddle.toml)";

constexpr std::string_view simulate_details = R"(Examples:
  heddle simulate --tasks log.swf --config heddle.toml --report report.html
  heddle simulate --nodes nodes.csv --tasks pods.csv --placements placed.csv

The nodes' columns are sn, cpu_milli and memory_mib, and if need be gpu, model,
rack and count. Nothing is run, and no cluster is needed.)";

constexpr std::string_view token_details = R"(Example:
  (umask 077; heddle token create --user alice > alice.cluster)

The user keeps the file in ~/.config/heddle/. It cannot be shown again.)";

constexpr std::string_view yarn_conf_details =
    R"(Example, for a manager that runs with --yarn 127.0.0.1:8032:
  heddle yarn-conf /etc/heddle/hadoop
  HADOOP_CONF_DIR=/etc/heddle/hadoop spark-submit --master yarn job.py)";

constexpr auto all_verbs = std::to_array<Verb>({
    {"Jobs", {"run", job_operands, "Run a job and show its output", run_details}, verbs::run, true},
    {"",
     {"submit", job_operands, "Queue a job and print its number", submit_details},
     verbs::submit},
    {"",
     {"wait", "JOB...", "Wait for jobs, and exit as the first failed one did"},
     verbs::wait,
     true},
    {"", {"logs", "JOB", "Print a job's output"}, verbs::logs},
    {"",
     {"exec", "JOB -- COMMAND...", "Run a command inside a running task", exec_details},
     verbs::exec,
     true},
    {"", {"cancel", "JOB...", "End jobs, and all that their tasks started"}, verbs::cancel},
    {"",
     {"retry", "JOB", "Run a job's failed or cancelled tasks again", retry_details},
     verbs::retry},
    {"", {"hold", "JOB...", "Start no more of these jobs' tasks"}, verbs::hold},
    {"", {"release", "JOB...", "Let held jobs go on"}, verbs::release},
    {"", {"update", "JOB...", "Change jobs' time limit or priority"}, verbs::update},
    {"", {"show", "JOB", "Show a job and its tasks"}, verbs::show},
    {"", {"why", "JOB", "Say what holds a job back"}, verbs::why},
    {"", {"jobs", "", "List the jobs"}, verbs::jobs},

    {"The cluster", {"nodes", "", "List the nodes and what they have in use"}, verbs::nodes},
    {"", {"queues", "", "List the queues and their shares"}, verbs::queues},
    {"", {"devices", "", "List the GPUs, FPGAs and other devices"}, verbs::devices},
    {"", {"usage", "", "Sum up CPU- and GPU-hours by user and queue", usage_details}, verbs::usage},
    {"", {"drain", "NODE", "Place no more tasks on a node"}, verbs::drain},
    {"", {"resume", "NODE", "Place tasks on a drained node again"}, verbs::resume},
    {"", {"forget", "NODE", "Give up on a lost node, and run its tasks elsewhere"}, verbs::forget},
    {"", {"reload", "", "Have the manager reread its configuration"}, verbs::reload},

    {"Credentials",
     {"login", "", "Get your own credential file, on the manager's machine"},
     verbs::login},
    {"",
     {"token create", "", "Print a credential file for a user or for agents", token_details},
     verbs::create_token},
    {"", {"token list", "", "List the tokens"}, verbs::list_tokens},
    {"", {"token revoke", "ID", "Take a token back, and end its connections"}, verbs::revoke_token},

    {"Daemons", {"up", "", "Run a manager and an agent that later commands find"}, verbs::up},
    {"", {"manager", "", "Run a cluster's manager"}, verbs::manager},
    {"", {"agent", "", "Offer this machine to a cluster"}, verbs::agent},

    {"Files",
     {"check", "FILE...", "Validate a configuration and show its queues", check_details},
     verbs::check},
    {"", {"replay", "TRACE.json", "Play a recorded trace through the scheduler"}, verbs::replay},
    {"",
     {"simulate", "", "Try a configuration on a recorded workload", simulate_details},
     verbs::simulate},
    {"", {"spark-plan", "FILE", "Show what Spark's settings would request"}, verbs::spark_plan},
    {"",
     {"yarn-conf", "DIR", "Write a HADOOP_CONF_DIR for Spark", yarn_conf_details},
     verbs::yarn_conf},
});

std::string overview() {
  std::string text =
      "Heddle shares a cluster's CPUs, memory, GPUs and FPGAs between teams.\n\n"
      "Usage: heddle VERB [OPTIONS] [ARGUMENTS]\n";
  for (const auto& verb : all_verbs) {
    if (!verb.heading.empty()) text += fmt::format("\n{}:\n", verb.heading);
    text += fmt::format("  {:14}{}\n", verb.synopsis.verb, verb.synopsis.summary);
  }
  return text +
         "\n'heddle VERB --help' lists a verb's options, and 'heddle --version' the version.\n"
         "To begin, try 'heddle run -- hostname': it needs no cluster.\n";
}

const Verb& find_verb(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& verb : all_verbs) {
    if (verb.synopsis.verb == name) return verb;
    names.emplace_back(verb.synopsis.verb);
  }
  const auto meant = nearest(name, names);
  throw Error{fmt::format("{} is not a verb{}; see 'heddle --help'", quote(name),
                          meant ? fmt::format(" (did you mean {}?)", *meant) : ""),
              Error::Kind::usage};
}

/// Also takes `heddle --cluster FILE VERB` and `heddle help VERB`.
void put_verb_first(std::vector<std::string>& words) {
  if (words.front() == "help") words.front() = "--help";
  std::ptrdiff_t before = 0;
  if (words.front() == "--cluster") before = 2;
  if (words.front().starts_with("--cluster=") || words.front() == "--help") before = 1;
  if (before < std::ssize(words)) {
    std::rotate(words.begin(), words.begin() + before, words.begin() + before + 1);
  }
}

/// Makes one word of a verb that has two, such as `token create`.
void join_verb(std::vector<std::string>& words) {
  if (words.front() != "token") return;
  auto rest = std::vector(words.begin() + 1, words.end());
  if (!rest.empty()) put_verb_first(rest);
  if (!rest.empty() && (rest.front() == "--help" || rest.front() == "-h")) {
    words = {"--help"};
  } else if (rest.empty() || rest.front().starts_with('-')) {
    throw Error{"'token' needs one of create, list and revoke; see 'heddle --help'",
                Error::Kind::usage};
  } else {
    rest.front().insert(0, "token ");
    words = std::move(rest);
  }
}

/// A socket must not become the stdout of a process that was started without one.
void occupy_standard_descriptors() {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

int exit_code_of(const Error& fault) {
  if (fault.kind() == Error::Kind::usage) return 2;
  return fault.kind() == Error::Kind::unreachable ? 3 : 1;
}

int run_verb(const Verb& verb, std::span<const std::string> words) {
  try {
    return verb.run(Invocation{verb.synopsis, words});
  } catch (const HelpRequest& help) {
    print(help.text);
    return 0;
  } catch (const std::exception& fault) {
    if (!verb.exits_as_tasks) throw;
    say(fault.what());
    return exit_code::heddle_error;
  }
}

int become_container() try { yarn::run_container(); } catch (const std::exception& fault) {
  say(fault.what());
  return exit_code::heddle_error;
}

int dispatch(std::vector<std::string> words) {
  if (words.size() == 2 && words.front() == "keeper") return run_keeper(words.back());
  if (words.size() == 1 && words.front() == yarn::container_verb) return become_container();
  occupy_standard_descriptors();
  if (words.empty()) {
    Console{}.write(Stream::err, overview());
    return 2;
  }
  put_verb_first(words);
  join_verb(words);
  if (words.front() == "--help" || words.front() == "-h") {
    print(overview());
    return 0;
  }
  if (words.front() == "--version") {
    print("heddle " HEDDLE_VERSION "\n");
    return 0;
  }
  return run_verb(find_verb(words.front()), std::span{words}.subspan(1));
}

}  // namespace

int run_command_line(int argc, char** argv) {
  try {
    return dispatch({argv + std::min(argc, 1), argv + argc});
  } catch (const Error& fault) {
    say(fault.what());
    return exit_code_of(fault);
  } catch (const std::exception& fault) {
    say(fault.what());
    return 1;
  }
}

}  // namespace heddle
