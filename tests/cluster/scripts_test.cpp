// What was submitted is what runs.

#include <csignal>

#include <fmt/core.h>

#include "tests/cluster/cluster.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

namespace fs = std::filesystem;

struct ScriptLab : Cluster {
  void write_script(const std::string& name, const std::string& lines) const {
    write(name, "#!/bin/sh\n" + lines + '\n');
    fs::permissions(path(name), fs::perms::owner_all);
  }

  std::string hold(const std::string& words) { return submit("--hold " + words, {}); }

  std::string release_and_read(const std::string& job) {
    heddle("release " + job);
    heddle("wait " + job);
    return heddle("logs " + job).out;
  }

  std::string copies() { return shell("find . -name '.heddle-*'").out; }

  Process* manager = &start_manager();
  Process* agent = &start_agent("a1");
};

TEST_CASE_METHOD(ScriptLab, "a loop that rewrites one script is safe on an idle cluster") {
  REQUIRE(shell("for rate in 1 2 3 4 5 6 7 8; do printf 'sleep 0.2\\necho %s\\n' $rate > job.sh; "
                "$HEDDLE submit --cpus 0.1 -- bash job.sh; sleep 0.02; done")
              .code == 0);
  for (const std::string job : {"1", "2", "3", "4", "5", "6", "7", "8"})
    CHECK(heddle("logs -f " + job).out == job + '\n');
}

TEST_CASE_METHOD(ScriptLab, "each of three jobs runs the text that it was submitted with") {
  for (const auto* rate : {"0.1", "0.2", "0.3"}) {
    write_script("job.sh", fmt::format("echo {}", rate));
    hold("-- ./job.sh");
  }
  manager->stop(SIGKILL);
  start_manager();
  CHECK(release_and_read("1") == "0.1\n");
  CHECK(release_and_read("2") == "0.2\n");
  fs::remove(path("job.sh"));
  CHECK(release_and_read("3") == "0.3\n");
  CHECK(copies().empty());
}

TEST_CASE_METHOD(ScriptLab, "a script is found behind interpreters, their options and wrappers") {
  // They stand in for the real ones, and run the word that ends in "job".
  for (const std::string name : {"node2vec", "python3.12", "torchrun", "uv"})
    write_script("bin/" + name, "for word; do case $word in *job) exec sh $word; esac; done");
  set_variable("PATH", path("bin").string() + ":/usr/bin:/bin");
  write("lines", "a\n");
  const auto outputs_after_edit = [&](const std::vector<std::string>& commands) {
    write_script("sub/job", "echo old");
    std::map<std::string, std::string> outputs;
    for (const auto& command : commands) outputs[command] = hold(command);
    write_script("sub/job", "echo new");
    for (auto& [command, job] : outputs) job = release_and_read(job);
    return outputs;
  };

  for (const auto& [command, output] : outputs_after_edit(
           {"-- sh sub/job", "-- /bin/bash --norc -euo pipefail -- sub/job",
            "-- " + path("sub/job").string(), "--cwd sub -- ./job", "--cwd sub -- bash job",
            "--each lines -- sub/job {}", "-- python3.12 -u -X dev -Wignore sub/job",
            "-- env -u A X=/1 nice -n 5 timeout -s INT 10m bin/python3.12 sub/job",
            "-- nohup sub/job", "-- torchrun --standalone --nproc_per_node 2 sub/job",
            "-- python3.12 -m torch.distributed.run --nnodes=1 sub/job",
            "-- uv run --with numpy python sub/job"})) {
    CAPTURE(command);
    CHECK(output == "old\n");
  }
  write("lines", "job\n");
  for (const auto& [command, output] : outputs_after_edit(
           {"-- cat sub/job", "-- env X=1 cat sub/job", "-- node2vec sub/job", "-- sh -c sub/job",
            "-- python3.12 -m tool sub/job", "--each lines -- sh sub/{}"})) {
    CAPTURE(command);
    CHECK_THAT(output, Contains("new"));
  }
}

TEST_CASE_METHOD(ScriptLab,
                 "a script runs in place, and once it has changed from the same folder") {
  write("tools/library", "word=beside\n");
  write_script("tools/job.sh", R"sh(. "${0%/*}/library"; echo $word $1 $0 $(stat -c %a $0))sh");
  CHECK(heddle("run -- tools/job.sh x").out == "beside x tools/job.sh 700\n");

  fs::permissions(path("tools/job.sh"), fs::perms{0755});
  const auto job = hold("-n 20 -- tools/job.sh y");
  write_script("tools/job.sh", "exit 1");
  const auto lines = lines_of(release_and_read(job));
  CHECK(lines.size() == 20);
  for (const auto& line : lines)
    CHECK_THAT(line, Catch::Matches(R"(beside y tools/\.heddle-.*job\.sh 700)"));
  CHECK(copies().empty());
}

TEST_CASE_METHOD(ScriptLab, "a killed task's copy is removed, and exec runs its own command") {
  const TempFolder open;
  fs::permissions(open.path(), fs::perms::all);
  const auto script = open.write("job.sh", "trap '' TERM; echo ready; exec sleep 600\n");
  const auto as_user = ::geteuid() == 0 ? grant("nobody", "--user nobody") : " ";
  const auto job = hold(as_user + "--cwd " + open.path().string() + " -- sh job.sh");
  fs::remove(script);
  heddle("release " + job);
  REQUIRE(start("logs -f " + job).prints("ready"));
  CHECK_FALSE(fs::is_empty(open.path()));
  CHECK(heddle("exec 1 -- echo guest").out == "guest\n");
  heddle("cancel " + job);
  REQUIRE(reaches(job, "cancelled"));
  CHECK(fs::is_empty(open.path()));
}

TEST_CASE_METHOD(ScriptLab, "a task fails with the cause if the submitted text has no place") {
  write_script("gone/job.sh", "echo old");
  const auto job = hold("-- gone/job.sh");
  fs::remove_all(path("gone"));
  CHECK(release_and_read(job).empty());
  CHECK(task(job)["exit_code"] == 127);
  CHECK_THAT(task(job)["message"], Contains("gone/job.sh was not found on the node"));

  if (!is_root()) return;
  const TempFolder closed;
  fs::permissions(closed.path(), fs::perms{0755});
  closed.write("job.sh", "echo old\n");
  const auto other =
      hold(grant("nobody", "--user nobody") + "--cwd " + closed.path().string() + " -- sh job.sh");
  closed.write("job.sh", "echo new\n");
  CHECK(release_and_read(other).empty());
  CHECK_THAT(task(other)["message"], Contains("has changed") && Contains("Permission denied"));
}

TEST_CASE_METHOD(ScriptLab, "a binary is not kept, and a script past the limit is refused") {
  REQUIRE(shell("cp /bin/false tool").code == 0);
  const auto job = hold("-- ./tool new");
  REQUIRE(shell("cp /bin/echo tool").code == 0);
  CHECK(release_and_read(job) == "new\n");

  constexpr std::size_t limit = 1 << 20;
  write("long.sh", std::string(limit, '#'));
  CHECK(heddle("run -- sh long.sh") == Result{});
  write("long.sh", std::string(limit + 1, '#'));
  CHECK_THAT(heddle("submit -- sh long.sh"), Complains(1, {"long.sh", "1 MiB"}));
  write("installer.sh", "#!/bin/sh\nexit 0\n" + std::string(limit, '\0'));
  CHECK(heddle("run -- sh installer.sh") == Result{});
}

TEST_CASE_METHOD(ScriptLab, "a task says if its script was rewritten under its shell") {
  const std::string lines = "echo $$ > pid; until [ -e go ]; do sleep 0.02; done; exit 0";
  write_script("job.sh", lines);
  auto& run = start("run -- ./job.sh");
  pid_in("pid");
  const bool in_place = GENERATE(true, false);
  write_script(in_place ? "job.sh" : "new.sh", lines + "\necho more");
  if (!in_place) fs::rename(path("new.sh"), path("job.sh"));
  write("go");
  const auto said = run.finish().err;
  CHECK((said.find("job.sh was rewritten") != std::string::npos) == in_place);
}

TEST_CASE_METHOD(ScriptLab, "retry takes the script as it is then, and says so") {
  // With two tasks, the job still runs at its retry.
  const std::string tasks = GENERATE("1", "2");
  write_script("job.sh", "[ $HEDDLE_TASK = 0 ] || exec sleep 600; echo first; exit 1");
  const auto job = submit("-n " + tasks + " -- ./job.sh", {});
  const auto fails = [&](int attempt) {
    REQUIRE(eventually(
        [&] { return task(job)["state"] == "failed" && task(job)["attempts"] == attempt; }));
    return heddle("logs 1 --task 0").out;
  };
  CHECK(fails(1) == "first\n");

  write_script("job.sh", "echo second; exit 1");
  agent->signal(SIGSTOP);
  CHECK_THAT(heddle("retry 1").err, Contains("job.sh as it is now"));
  write_script("job.sh", "echo third; exit 1");
  agent->signal(SIGCONT);
  CHECK(fails(2) == "second\n");

  manager->stop(SIGKILL);
  start_manager();
  CHECK_THAT(heddle("retry 1" + grant("ops", "--user ops --admin")).err, Contains("its owner"));
  CHECK(fails(3) == "second\n");
  fs::remove(path("job.sh"));
  CHECK_THAT(heddle("retry 1").err, Contains("as it was submitted") && Contains("cannot be read"));
  CHECK(fails(4) == "second\n");
}

}  // namespace
}  // namespace heddle::testing
