// A task's umask, limits and variables, and the account that it runs under.

#include <fmt/core.h>

#include "tests/cluster/cluster.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

namespace fs = std::filesystem;

struct ContextLab : Cluster {
  std::string says(const std::string& script) {
    const auto result = shell(script);
    CHECK(result.err.empty());
    return result.out;
  }

  Process* manager = &start_manager();
  Process* agent = &start_agent("a1", "--cpus 8 --simulate gpu=4");
};

TEST_CASE_METHOD(ContextLab, "a task has its submitter's umask and soft limits") {
  const std::string output = GENERATE("", "--output logs/out");
  CHECK(says("umask 077; ulimit -S -s 65536; ulimit -n 300; ulimit -S -t 1000; $HEDDLE run " +
             output + " -- bash -c 'echo x > result; ulimit -s; ulimit -n; ulimit -t'") ==
        "65536\n300\n1000\n");
  CHECK(fs::status(path("result")).permissions() == fs::perms{0600});
  if (!output.empty()) CHECK(says("stat -c %a logs logs/out") == "700\n600\n");
  CHECK(says("umask 002; $HEDDLE run -- sh -c 'umask; ulimit -s'") == "0002\n" + says("ulimit -s"));
}

TEST_CASE_METHOD(ContextLab, "a node caps a soft limit, and a login host's ceiling stays behind") {
  auto& small = start_shell(
      "ulimit -n 500; ulimit -S -n 400; exec $HEDDLE agent --cluster manager/agent.cluster "
      "--simulate gpu=0 --state small --name small");
  REQUIRE(small.says("joined as small"));
  CHECK(says("ulimit -S -n 600; $HEDDLE run --require small -- sh -c 'ulimit -n'") == "500\n");
  CHECK(says("ulimit -t 1000; ulimit -l 16; $HEDDLE run -- sh -c 'ulimit -t; ulimit -l'") ==
        says("ulimit -t; ulimit -l"));
}

TEST_CASE_METHOD(ContextLab, "nothing of the submitter's host, session or job reaches a task") {
  for (const auto* name : {"SSH_AUTH_SOCK",
                           "SSH_CONNECTION",
                           "DISPLAY",
                           "DBUS_SESSION_BUS_ADDRESS",
                           "XDG_RUNTIME_DIR",
                           "XDG_SESSION_ID",
                           "TMUX",
                           "HOSTNAME",
                           "TMPDIR",
                           "TMP",
                           "SLURM_JOB_ID",
                           "PBS_JOBID",
                           "PMI_RANK",
                           "TORCHELASTIC_RUN_ID",
                           "RANK",
                           "HEDDLE_PORT",
                           "HIP_VISIBLE_DEVICES",
                           "HOME",
                           "USER",
                           "KRB5CCNAME"})
    set_variable(name, "/of/the/login/host");
  CHECK_THAT(says("$HEDDLE run -- env"), !Contains("/of/the/login/host") && !Contains("FROM_NODE"));
  CHECK(says("$HEDDLE run -- printenv HOSTNAME") == says("uname -n"));
  CHECK(says("$HEDDLE run -- sh -c 'rm $(mktemp) && cd && echo $USER'") == says("id -un"));

  CHECK(says("$HEDDLE run --env DISPLAY=a --env TMPDIR=/b --env HOSTNAME=c --env RANK=d -- "
             "printenv DISPLAY TMPDIR HOSTNAME RANK") == "a\n/b\nc\nd\n");
}

TEST_CASE_METHOD(ContextLab, "a user's own settings reach a task, and a TMPDIR that the node has") {
  CHECK(says("SSH_KEY=a SLURM_CONF=b RANK=c PET_MASTER_PORT=d HEDDLE_URL=e $HEDDLE run -- printenv "
             "SSH_KEY SLURM_CONF RANK PET_MASTER_PORT HEDDLE_URL") == "a\nb\nc\nd\ne\n");
  CHECK(says("$HEDDLE run -- printenv TMPDIR HOME") == says("printenv TMPDIR HOME"));
  CHECK(
      says("HEDDLE_CLUSTER=manager/admin.cluster $HEDDLE run --cwd / -- printenv HEDDLE_CLUSTER") ==
      says("printenv HEDDLE_CLUSTER"));
}

TEST_CASE_METHOD(ContextLab, "a job that a task submits has a context of its own") {
  const auto inner = heddle("run --gang --gpus 2 --cpus 2 --port", "$HEDDLE run --cpus 3 -- env");
  CHECK_THAT(inner.out, Contains("\nOMP_NUM_THREADS=3\n") && Contains("\nHEDDLE_CPUS=3\n") &&
                            !Contains("\nPET_") && !Contains("HEDDLE_HOSTS") &&
                            !Contains("HEDDLE_PORT"));
  CHECK(heddle("run", "OMP_NUM_THREADS=7 $HEDDLE run -- printenv OMP_NUM_THREADS").out == "7\n");
}

TEST_CASE_METHOD(ContextLab, "a task is told its CPUs, its memory and the threads that suit it") {
  CHECK(heddle("run --cpus 1 -- nproc").out == "1\n");
  CHECK(heddle("run --cpus 2.5 --memory 300M -- printenv HEDDLE_CPUS HEDDLE_MEMORY_MB").out ==
        "2.5\n300\n");

  const auto threads = [&](const std::string& options, const std::string& launcher = "") {
    return heddle("run " + options, "echo $OMP_NUM_THREADS; : " + launcher).out;
  };
  CHECK(threads("--cpus 0.5") == "1\n");
  CHECK(threads("--cpus 8 --gpus 4") == "8\n");
  CHECK(threads("--cpus 8 --gpus 4 --gang") == "2\n");
  CHECK(threads("--cpus 8 --gang --env PET_NPROC_PER_NODE=2") == "4\n");
  CHECK(threads("--cpus 8 --gang", "torchrun --nproc-per-node 4 train.py") == "2\n");
  CHECK(threads("--cpus 8 --gpus 2", "torchrun --nproc_per_node=gpu train.py") == "4\n");
  CHECK(threads("--cpus 8", "mpirun -np $N solver") == "1\n");
  CHECK(threads("--cpus 8 --env OMP_NUM_THREADS=3") == "3\n");
  write("job.sh", "# torchrun --nproc_per_node 8\n: torchrun --nproc_per_node 2\nnproc\n");
  CHECK(heddle("run --cpus 8 -- sh job.sh").out == "4\n");
  set_variable("OMP_NUM_THREADS", "5");
  CHECK(threads("--cpus 8") == "5\n");
}

TEST_CASE_METHOD(ContextLab, "the file of --output has the cause when the command cannot be run") {
  CHECK_THAT(heddle("run --output logs/out -- no-such-tool"), Complains(127, {"not found"}));
  CHECK_THAT(read("logs/out"), Contains("heddle: the command 'no-such-tool' was not found"));
  write("plain");
  CHECK_THAT(heddle("run --output x.{stream} -- ./plain"), Complains(126, {"not executable"}));
  CHECK_THAT(read("x.err"), Contains("not executable"));
  CHECK(fs::is_empty(path("x.out")));
}

TEST_CASE_METHOD(Cluster, "an account that has expired on the node runs nothing") {
  if (!is_root()) return;
  const auto set_account = [&](const std::string& expiry) {
    write("shadow", fmt::format("nobody:!:19000:0:99999:7::{}:\n", expiry));
  };
  set_account("");
  const auto accounts = PrivateMount::stand_in(path("shadow"), "/etc/shadow");
  if (!accounts) return;
  start_manager();
  start_agent("a1");
  const auto run = "run" + grant("nobody", "--user nobody") + "--cwd / -- id -un";
  for (const auto* expiry : {"", "99999"}) {
    set_account(expiry);
    CHECK(heddle(run) == Result{.out = "nobody\n"});
  }
  for (const auto* expiry : {"1", "0"}) {
    set_account(expiry);
    const auto result = heddle(run);
    CHECK_THAT(result, Complains(125, {"'nobody' has expired"}));
    CHECK(result.out.empty());
  }
}

}  // namespace
}  // namespace heddle::testing
