#include "runtime/cli/verbs.hpp"

#include <array>
#include <stdexcept>

namespace heddle::cli {
namespace {

constexpr std::string_view job_operands = "[JOB.toml] [--] [COMMAND...]";

constexpr auto table = std::to_array<Verb>({
    {"Jobs",
     {"run", job_operands, "Run a job and show its output",
      "heddle run -- hostname\n"
      "heddle run -n 8 --gpus 0.5 -- python sweep.py\n"
      "heddle run --each shards.tsv -- ./index {}\n"
      "heddle run --gpus 1 --pty -- bash",
      "No shell sees the command. Ctrl-C cancels the job. The exit code is that of the\n"
      "first task to fail, or 124 for a time limit and 125 for Heddle's own errors."},
     verbs::run,
     true},
    {"",
     {"submit", job_operands, "Queue a job and print its number",
      "heddle submit --queue ml --gpus 8 -- python train.py\n"
      "heddle submit job.toml --priority 5",
      "A job file has the job's options as keys, and command = [\"program\", \"argument\"].\n"
      "Flags override it."},
     verbs::submit},
    {"",
     {"wait", "JOB...", "Wait for jobs, and exit as the first failed one did",
      "heddle wait 7\n"
      "heddle wait 7 8 9 && ./publish",
      "Ctrl-C ends the wait, and leaves the jobs running."},
     verbs::wait,
     true},
    {"",
     {"logs", "JOB", "Print a job's output",
      "heddle logs 7 -f\n"
      "heddle logs 7 --task 3 --attempt 1"},
     verbs::logs},
    {"",
     {"exec", "JOB -- COMMAND...", "Run a command inside a running task",
      "heddle exec 7 -- nvidia-smi\n"
      "heddle exec 7 --task 3 --pty -- bash",
      "The command has the task's user, folder, environment, devices and limits, and\n"
      "ends with the task."},
     verbs::exec,
     true},
    {"",
     {"cancel", "JOB...", "End jobs, and all that their tasks started",
      "heddle cancel 7 8\n"
      "heddle cancel 7 --task 3,10-19",
      "It sends TERM, and KILL after 5 s by default. It does not wait for either."},
     verbs::cancel},
    {"",
     {"retry", "JOB", "Run a job's failed or cancelled tasks again",
      "heddle retry 7 --failed\n"
      "heddle retry 7 --task 3,10-19 --time 2h",
      "With no choice of tasks, it takes all that did not succeed."},
     verbs::retry},
    {"",
     {"hold", "JOB...", "Start no more of these jobs' tasks", "heddle hold 7 8",
      "Tasks that run go on. 'heddle release' undoes it."},
     verbs::hold},
    {"", {"release", "JOB...", "Let held jobs go on", "heddle release 7 8"}, verbs::release},
    {"",
     {"update", "JOB...", "Change jobs' time limit or priority",
      "heddle update 7 --time 12h\n"
      "heddle update 7 8 --priority 10"},
     verbs::update},
    {"",
     {"show", "JOB", "Show a job and its tasks",
      "heddle show 7\n"
      "heddle show 7 --json | jq -r '.tasks[].node'"},
     verbs::show},
    {"", {"why", "JOB", "Say what holds a job back", "heddle why 7"}, verbs::why},
    {"",
     {"jobs", "", "List the jobs",
      "heddle jobs\n"
      "heddle jobs --all --json | jq '.[] | select(.state == \"failed\") | .job'"},
     verbs::jobs},

    {"The cluster",
     {"nodes", "", "List the nodes and what they have in use",
      "heddle nodes\n"
      "heddle nodes --json | jq -r '.[] | select(.state == \"lost\") | .name'"},
     verbs::nodes},
    {"", {"queues", "", "List the queues and their shares", "heddle queues"}, verbs::queues},
    {"",
     {"devices", "", "List the GPUs, FPGAs and other devices", "heddle devices"},
     verbs::devices},
    {"",
     {"usage", "", "Sum up CPU- and GPU-hours by user and queue",
      "heddle usage --since 30d --by user\n"
      "heddle usage --since 2026-03-01 --until 2026-03-31 --csv > march.csv"},
     verbs::usage},
    {"",
     {"web", "", "Print a link that signs you in to the web page",
      "heddle web\n"
      "xdg-open \"$(heddle web)\"",
      "The link holds your token, so it is as secret as your credential file."},
     verbs::web},
    {"",
     {"drain", "NODE", "Place no more tasks on a node",
      "heddle drain a1 --reason 'new disk'\n"
      "heddle drain a1 --wait && ssh a1 reboot"},
     verbs::drain},
    {"",
     {"resume", "NODE", "Place tasks on a drained node again", "heddle resume a1"},
     verbs::resume},
    {"",
     {"forget", "NODE", "Give up on a lost node, and run its tasks elsewhere", "heddle forget a1",
      "Without it, that happens when the manager's --node-timeout has passed."},
     verbs::forget},
    {"",
     {"reload", "", "Have the manager reread its configuration",
      "heddle check heddle.toml && heddle reload",
      "If any of its files is refused, nothing changes."},
     verbs::reload},

    {"Credentials",
     {"login", "", "Get your own credential file, on the manager's machine", "heddle login",
      "It writes ~/.config/heddle/login.cluster, where later commands find it."},
     verbs::login},
    {"",
     {"token create", "", "Print a credential file for a user or for agents",
      "(umask 077; heddle token create --user alice > alice.cluster)\n"
      "(umask 077; heddle token create --agent > agent.cluster)",
      "The user keeps the file in ~/.config/heddle/. It cannot be shown again."},
     verbs::create_token},
    {"", {"token list", "", "List the tokens", "heddle token list"}, verbs::list_tokens},
    {"",
     {"token revoke", "ID", "Take a token back, and end its connections",
      "heddle token revoke 994368be1360cf8e", "'heddle token list' has the IDs."},
     verbs::revoke_token},

    {"Daemons",
     {"up", "", "Run a manager and an agent that later commands find",
      "heddle up\n"
      "heddle up --config heddle.toml --simulate gpu=4",
      "It stays in the foreground. Ctrl-C ends all tasks; TERM leaves them running."},
     verbs::up},
    {"",
     {"manager", "", "Run a cluster's manager",
      "heddle manager --state /var/lib/heddle --listen 0.0.0.0:7070",
      "It writes admin.cluster and agent.cluster into its state folder. Copy the\n"
      "second to each node. HUP reloads; TERM stops it, and leaves tasks running."},
     verbs::manager},
    {"",
     {"agent", "", "Offer this machine to a cluster",
      "heddle agent --state /var/lib/heddle-agent --cluster agent.cluster --rack r1",
      "As root, it runs each task as its submitter. TERM leaves tasks running."},
     verbs::agent},

    {"The store",
     {"store export", "FILE", "Copy a cluster's store into a file",
      "heddle store export --state /var/lib/heddle backup.heddle\n"
      "heddle store export --store etcd://10.0.0.1:2379 backup.heddle",
      "The file has the cluster's key and its first tokens, so keep it private."},
     verbs::export_store},
    {"",
     {"store import", "FILE", "Make a store from such a file",
      "heddle store import --store etcd://10.0.0.1:2379 backup.heddle\n"
      "heddle store import --state /var/lib/heddle backup.heddle",
      "Stop the managers of the old store first. Tasks run on meanwhile."},
     verbs::import_store},
    {"",
     {"store status", "", "List the managers that share etcd, and say which leads",
      "heddle store status --store etcd://10.0.0.1:2379"},
     verbs::store_status},

    {"Files",
     {"check", "FILE...", "Validate a configuration and show its queues",
      "heddle check heddle.toml --total memory=1T,cpus=256\n"
      "heddle check capacity-scheduler.xml --to-toml > heddle.toml"},
     verbs::check},
    {"",
     {"replay", "TRACE.json", "Play a recorded trace through the scheduler",
      "heddle replay trace.json > steps.jsonl"},
     verbs::replay},
    {"",
     {"simulate", "", "Try a configuration on a recorded workload",
      "heddle simulate --tasks log.swf --config heddle.toml --report report.html\n"
      "heddle simulate --nodes nodes.csv --tasks pods.csv --placements placed.csv",
      "The nodes' columns are sn, cpu_milli and memory_mib, and if need be gpu, model,\n"
      "rack and count. Nothing is run, and no cluster is needed."},
     verbs::simulate},
    {"",
     {"spark-plan", "FILE", "Show what Spark's settings would request",
      "heddle spark-plan spark-defaults.conf"},
     verbs::spark_plan},
    {"",
     {"yarn-conf", "DIR", "Write a HADOOP_CONF_DIR for Spark",
      "heddle yarn-conf /etc/heddle/hadoop\n"
      "HADOOP_CONF_DIR=/etc/heddle/hadoop spark-submit --master yarn job.py",
      "The manager must run with --yarn, as in --yarn 127.0.0.1:8032."},
     verbs::yarn_conf},

    {"Help", {"manual", "", "Print the manual page", "heddle manual | man -l -"}, verbs::manual},
    {"",
     {"completions", "bash|zsh|fish", "Print a shell's completions",
      "source <(heddle completions bash)\n"
      "heddle completions fish > ~/.config/fish/completions/heddle.fish"},
     verbs::completions},
});

}  // namespace

std::span<const Verb> all_verbs() { return table; }

std::vector<OptionGroup> options_of(const Verb& verb) {
  const std::array<std::string, 1> words{"--help"};
  try {
    verb.run(Invocation{verb.synopsis, words});
  } catch (HelpRequest& help) {
    return std::move(help.groups);
  }
  throw std::logic_error{"a verb ran without reading its options"};
}

}  // namespace heddle::cli
