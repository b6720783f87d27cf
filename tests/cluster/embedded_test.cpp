// `heddle run` with no cluster to find.

#include <csignal>

#include "tests/cluster/sandbox.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using Catch::Contains;

class Laptop : public Sandbox {
 protected:
  Result run(const std::string& options, std::string_view script = {}) {
    return heddle("run --node-cpus 8 --node-memory 16G " + options, script);
  }
};

TEST_CASE_METHOD(Laptop, "run needs no cluster, and leaves nothing behind") {
  // Often, since it races with its keeper on the way out.
  for (int round = 0; round < 20; ++round) {
    CHECK(heddle("run -- echo hello") == Result{0, "hello\n", ""});
  }
  CHECK(falls_quiet());
  CHECK(fs::is_empty(path("tmp")));
}

TEST_CASE_METHOD(Laptop,
                 "a copy of heddle alone does a client's work, and names what else it needs") {
  REQUIRE(shell("mkdir bin && cp $HEDDLE bin").code == 0);
  CHECK(shell("bin/heddle manual && bin/heddle manager --help").code == 0);
  CHECK_THAT(shell("bin/heddle jobs"), Complains(3, {"no cluster was found"}));
  CHECK_THAT(shell("bin/heddle run -- true"), Complains(125, {"needs the program heddle-server"}));

  REQUIRE(shell("mkdir -p libexec/heddle && cp $HEDDLE-server libexec/heddle").code == 0);
  CHECK_THAT(shell("bin/heddle run -- true"), Complains(125, {"needs the program heddle-keeper"}));
  REQUIRE(shell("cp $HEDDLE-keeper libexec/heddle").code == 0);
  CHECK(shell("echo piped | bin/heddle run --each - -- echo {}") == Result{0, "piped\n", ""});
}

TEST_CASE_METHOD(Laptop, "a client loads none of the daemons' libraries") {
  const auto libraries = shell("ldd $HEDDLE").out;
  CHECK_THAT(libraries, Contains("libcapnp"));
  for (const auto* name : {"caf", "grpc", "prometheus", "protobuf", "spdlog", "sqlite", "yaml"})
    CHECK_THAT(libraries, !Contains("lib"s + name));
}

TEST_CASE_METHOD(Laptop, "the process that runs an embedded cluster is still called heddle") {
  const auto result = shell("exec $HEDDLE run -- cat /proc/$$/comm");
  CHECK(result == Result{0, "heddle\n", ""});
}

TEST_CASE_METHOD(Laptop, "one task's output passes unchanged") {
  CHECK(run("", R"(printf 'a\0\377\r\nb'; printf 'no newline' >&2)") ==
        Result{0, "a\0\377\r\nb"s, "no newline"});

  const auto large = run("", "seq 500000 | tee expected");
  CHECK(large.code == 0);
  CHECK((large.out == read("expected")));
}

TEST_CASE_METHOD(Laptop, "many tasks' output comes in whole lines") {
  const auto result = run("-n 2", R"(
    printf "begin $HEDDLE_TASK, "; touch began$HEDDLE_TASK
    await began0; await began1
    echo "end $HEDDLE_TASK"; printf "unfinished $HEDDLE_TASK" >&2)");
  CHECK(result.code == 0);
  CHECK(lines_of(result.out) == Lines{"begin 0, end 0", "begin 1, end 1"});
  CHECK(lines_of(result.err) == Lines{"unfinished 0", "unfinished 1"});
}

TEST_CASE_METHOD(Laptop, "a thousand tasks each run once") {
  Lines expected;
  for (int task = 0; task < 1000; ++task) expected.insert(std::to_string(task));
  const auto result = run("-n 1000 -- printenv HEDDLE_TASK");
  CHECK(result.code == 0);
  CHECK(lines_of(result.out) == expected);
}

TEST_CASE_METHOD(Laptop, "a task inherits its environment and folder, and learns who it is") {
  set_variable("KEPT", "kept");
  set_variable("REPLACED", "old");
  write("here", "in the folder\n");
  CHECK(run("--env REPLACED=new", "echo $KEPT $REPLACED; cat here").out ==
        "kept new\nin the folder\n");
  set_variable("PWD", path(""));
  CHECK(run("--cwd /usr -- printenv PWD").out == "/usr\n");

  const auto result = run("-n 2", R"(test "$HEDDLE_NODE" = $(uname -n) &&
    echo $HEDDLE_JOB $HEDDLE_TASK/$HEDDLE_TASKS $HEDDLE_ATTEMPT $HEDDLE_LOCALITY)");
  CHECK(lines_of(result.out) == Lines{"1 0/2 1 any", "1 1/2 1 any"});
}

TEST_CASE_METHOD(Laptop,
                 "the option --each gives a task each line as one argument, which no shell sees") {
  write("shards.tsv", "two words\r\n\r\n$HOME; *\telsewhere\r\n");
  CHECK(lines_of(run(R"(--each shards.tsv -- printf <%s>\n {})").out) ==
        Lines{"<two words>", "<$HOME; *>"});
}

TEST_CASE_METHOD(Laptop, "a job file holds the options, and flags override it") {
  write("jobs/data/greeting", "hello\n");
  write("jobs/job.toml", R"(
    command = ["sh", "-c", "echo $(cat greeting) $WHO $HEDDLE_TASKS"]
    tasks = 2
    cwd = "data"
    env = { WHO = "file" })");
  CHECK(run("jobs/job.toml") == Result{0, "hello file 2\nhello file 2\n", ""});
  CHECK(run("jobs/job.toml -n 1 --env WHO=flag") == Result{0, "hello flag 1\n", ""});
}

TEST_CASE_METHOD(Laptop, "a failed task runs again as often as --retries says") {
  const auto* const third_time_lucky = "echo $HEDDLE_ATTEMPT; test $HEDDLE_ATTEMPT = 3";
  const auto enough = run("--retries 5", third_time_lucky);
  CHECK(enough.code == 0);
  CHECK(enough.out == "1\n2\n3\n");

  const auto too_few = run("--retries 1", third_time_lucky);
  CHECK(too_few.code == 1);
  CHECK(too_few.out == "1\n2\n");
}

TEST_CASE_METHOD(Laptop, "run exits as its task did") {
  CHECK(run("", "exit 42") == Result{42, "", ""});
  CHECK_THAT(run("", "kill -USR1 $$"), Complains(128 + SIGUSR1, {"signal"}));
  CHECK_THAT(run("--time 0.1s -- sleep 600"), Complains(124, {"timed out"}));
}

TEST_CASE_METHOD(Laptop, "one task's failure does not stop its siblings") {
  const auto result = heddle("run --node-cpus 1 -n 3", "echo ran; exit $((HEDDLE_TASK * 7))");
  CHECK(result.code == 7);
  CHECK(result.out == "ran\nran\nran\n");
  CHECK_THAT(result.err, Contains("1 of 3 tasks succeeded"));
}

TEST_CASE_METHOD(Laptop, "no task outlives the run that a signal ends") {
  const auto [signal, code] = GENERATE(
      table<int, int>({{SIGINT, 130}, {SIGTERM, 143}, {SIGHUP, 129}, {SIGKILL, -SIGKILL}}));
  auto& command = start("run", "echo $$ > pid; await never");
  const auto task = pid_in("pid");
  CHECK(command.stop(signal).code == code);
  if (signal != SIGKILL) CHECK_FALSE(is_alive(task));
  CHECK(falls_quiet());
}

TEST_CASE_METHOD(Laptop, "a task sees exactly its GPUs, whatever it inherited") {
  set_variable("CUDA_VISIBLE_DEVICES", "0,1,2,3");
  CHECK(run("--simulate gpu=4 -- printenv CUDA_VISIBLE_DEVICES") == Result{0, "\n", ""});

  const auto pairs = run("--simulate gpu=4 -n 2 --gpus 2", R"(
    touch $HEDDLE_TASK; await 0; await 1
    echo $CUDA_VISIBLE_DEVICES | tr , '\n')");
  CHECK(lines_of(pairs.out) == Lines{"0", "1", "2", "3"});
}

TEST_CASE_METHOD(Laptop, "tasks that ask for half a GPU run two to a device") {
  const auto result = run("--simulate gpu=2 -n 4 --gpus 0.5", R"(
    touch $HEDDLE_TASK; for task in 0 1 2 3; do await $task; done
    echo $CUDA_VISIBLE_DEVICES)");
  CHECK(lines_of(result.out) == Lines{"0", "0", "1", "1"});
}

TEST_CASE_METHOD(Laptop, "a bitstream implies an FPGA, and must be readable") {
  write("filter.bit", "gates");
  CHECK(run("--simulate fpga=1 --bitstream filter.bit -- printenv HEDDLE_FPGA_DEVICES") ==
        Result{0, "0\n", ""});
  CHECK_THAT(run("--simulate fpga=1 --bitstream absent.bit -- true"),
             Complains(125, {"absent.bit"}));
}

TEST_CASE_METHOD(Laptop, "Spark's settings shape the tasks as executors") {
  write("etl.conf",
        "spark.executor.instances 3\n"
        "spark.executor.resource.gpu.amount 2\n"
        "spark.task.resource.gpu.amount 2\n");
  CHECK(run("--simulate gpu=2 --spark-conf etl.conf -- printenv CUDA_VISIBLE_DEVICES") ==
        Result{0, "0,1\n0,1\n0,1\n", ""});
}

TEST_CASE_METHOD(Laptop, "a script plugin lends its device, and scrubs it between tasks") {
  fs::copy(source_folder() / "examples/plugin_script/scratch", path("scratch"));
  fs::create_directories(path("disks/nvme0"));
  set_variable("SCRATCH_DISKS", path("disks"));
  const auto folder = path("disks/nvme0/heddle-scratch").string() + '\n';
  CHECK(run("--plugin ./scratch --resource scratch=1 -n 2",
            R"(echo "$SCRATCH"; ls "$SCRATCH"; touch "$SCRATCH/left-over")") ==
        Result{0, folder + folder, ""});
}

/// A plugin of one GPU that notes each call in the file `calls`, and hangs in the call $HANG.
class WithPlugin : public Laptop {
 protected:
  WithPlugin() {
    write("plugin", R"(#!/bin/sh
      echo "$1" >> calls
      if [ "$1" = "$HANG" ]; then echo $$ > hung; while [ ! -e go ]; do sleep 0.01; done; fi
      if [ "$1" = scrub ] && [ -e dirty ]; then echo stuck >&2; exit 1; fi
      case $1 in
        describe) echo '{"protocol": 1, "type": "gpu", "calls": ["release", "scrub"]}' ;;
        list) echo '{"devices": [{"id": "d0"}]}' ;;
        *) echo '{}' ;;
      esac)");
    fs::permissions(path("plugin"), fs::perms::owner_all);
  }
};

TEST_CASE_METHOD(WithPlugin, "run scrubs the last task's device before it exits") {
  CHECK(run("--plugin ./plugin --gpus 1 -- true").code == 0);
  CHECK_THAT(read("calls"), Catch::EndsWith("allocate\nrelease\nscrub\n"));
}

TEST_CASE_METHOD(WithPlugin, "a listing that hangs neither holds up TERM nor outlives run") {
  set_variable("HANG", "list");
  auto& process = start("run --plugin ./plugin --gpus 1 -- true");
  REQUIRE(is_alive(pid_in("hung")));
  CHECK(process.stop(SIGTERM) == Result{143, "", ""});
  CHECK(falls_quiet());
  CHECK(fs::is_empty(path("tmp")));
}

TEST_CASE_METHOD(WithPlugin,
                 "TERM lets a device's preparation end and undoes it, unless repeated") {
  set_variable("HANG", "allocate");
  auto& process = start("run --plugin ./plugin --gpus 1 -- true");
  REQUIRE(is_alive(pid_in("hung")));
  process.signal(SIGTERM);
  REQUIRE(process.says("waiting for devices"));
  if (GENERATE(false, true)) {
    CHECK(process.stop(SIGTERM).code == 143);
    CHECK(falls_quiet());
  } else {
    write("go");
    CHECK(process.finish().code == 143);
    CHECK_THAT(read("calls"), Catch::EndsWith("allocate\nrelease\n"));
  }
}

TEST_CASE_METHOD(WithPlugin, "run says so if it cannot scrub what it used") {
  CHECK_THAT(run("--plugin ./plugin --gpus 1 -- touch dirty"), Complains(0, {"d0", "stuck"}));
}

TEST_CASE_METHOD(Laptop, "a limit of zero is refused, not taken for none") {
  CHECK_THAT(run("--time 0s -- true"), Complains(125, {"--time", "more than 0"}));
  CHECK_THAT(run("--memory 0 -- true"), Complains(125, {"--memory", "more than 0"}));
}

TEST_CASE_METHOD(Laptop, "each failed attempt of a task that is retried is told") {
  CHECK(lines_of(run("--retries 2 -- false").err).size() == 3);
}

}  // namespace
}  // namespace heddle::testing
