// The files of a container's log folder.

#include <csignal>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/log_files.hpp"
#include "runtime/base/net/socket.hpp"
#include "runtime/gateways/yarn/node/container_logs.hpp"
#include "tests/runtime/gateways/yarn/gateway.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

/// A container's folder, "c", and the copies of its logs.
struct LogsOnNode : Sandbox {
  LogsOnNode() { REQUIRE(shell("mkdir -m 700 c c/logs state").code == 0); }

  void keep(std::uint64_t most_bytes = limits::mib) const {
    logs.keep(key, yarn::LogFolder{path("c")}, most_bytes);
  }
  wire::Output live(const std::string& file) const {
    return logs.read(key, yarn::LogFolder{path("c")}, file, 0);
  }
  wire::Output kept(const std::string& file) const { return logs.read(key, {}, file, 0); }

  AttemptKey key{5, 7, 1, 1};
  yarn::ContainerLogs logs{path("state")};
};

TEST_CASE_METHOD(LogsOnNode, "log folder: only its user's own plain files are read or kept") {
  write("secret/file", "secret");
  write("c/logs/gc/100%2F.log", "below");
  REQUIRE(shell("cd c/logs; echo top > syslog; mkfifo pipe; ln -s ../../secret/file link; "
                "ln -s ../../secret door")
              .code == 0);
  if (::geteuid() == 0) REQUIRE(shell("chown -Rh games c; ln secret/file c/logs/twin").code == 0);
  keep();

  const std::vector<std::string> names{"gc/100%2F.log", "syslog"};
  CHECK(live(wire::whole_log_folder).files == names);
  CHECK(kept(wire::whole_log_folder).files == names);
  CHECK(live(names[0]).out == "below");
  CHECK(kept(names[0]).out == "below");
  CHECK(read("state/logs/5-7/1.1.file.syslog") == "top\n");
  const std::vector<std::string> unseen{"pipe",
                                        "link",
                                        "twin",
                                        "door/file",
                                        "../../secret/file",
                                        "gc",
                                        "../logs/syslog",
                                        path("c/logs/syslog")};
  for (const auto& name : unseen) {
    CHECK(live(name).files.empty());
    CHECK(kept(name).files.empty());
  }
}

TEST_CASE_METHOD(LogsOnNode, "log folder: one that was swapped for a link has no files") {
  write("secret/logs/file", "secret");
  const auto* swap =
      GENERATE("rm -r c; ln -s secret c", "rmdir c/logs; ln -s ../secret/logs c/logs",
               "rm -r c; chmod g+w secret; mv secret c");
  REQUIRE(shell(swap).code == 0);
  keep();
  CHECK(live("file").files.empty());
  CHECK(kept("file").files.empty());
}

TEST_CASE_METHOD(LogsOnNode, "log folder: the largest file gives way, and keeps both its ends") {
  write("c/logs/small", "whole");
  REQUIRE(shell("cd c/logs; printf head > huge; truncate -s 1T huge; printf tail >> huge").code ==
          0);
  keep(13);
  CHECK(kept("small").out == "whole");
  CHECK(kept("huge").out == "head\n[heddle: the node has dropped 1099511627772 bytes here]\ntail");
}

TEST_CASE_METHOD(LogsOnNode, "log folder: what is past a limit is named, and a long name is cut") {
  write("c/logs/" + std::string(255, '0'), "long");
  write("c/logs/a/b/c/d/e/f/g/h/i/deep");
  REQUIRE(shell("cd c/logs; seq 300 | xargs touch").code == 0);
  keep();
  const auto names = kept(wire::whole_log_folder).files;
  CHECK(names.size() == limits::container_log_files + 1);
  CHECK(kept(names.at(0)).out == "long");
  CHECK_THAT(kept(yarn::ContainerLogs::omissions_file).out,
             Contains("45 file(s) past the limit of 256") && Contains("'a/b/c/d/e/f/g/h/i'"));
}

TEST_CASE_METHOD(Gateway, "log folder: logs shows every file of a container that has failed") {
  start_agent("a1");
  auto submit =
      submission(running("echo out; cd $LOG_DIRS; echo why > syslog; touch empty; "
                         "seq 100000 > long; exit 3"));
  submit.mutable_context()->set_attempts(1);
  client().call("submitApplication", submit);
  REQUIRE(reaches("1", "failed"));
  const auto numbers = shell("seq 100000").out;
  const auto check = [&] {
    CHECK(heddle("logs 1").out == "out\n\n==> task 0: empty <==\n\n==> task 0: long <==\n" +
                                      numbers + "\n==> task 0: syslog <==\nwhy\n");
    CHECK(heddle("logs 1 --file syslog") == Result{.out = "why\n"});
    CHECK(heddle("logs 1 --file long -f").out == numbers);
    CHECK(heddle("logs 1 --file stdout") == Result{.out = "out\n"});
    CHECK(heddle("logs 1 --file empty") == Result{});
    CHECK_THAT(heddle("logs 1 --file sislog"), Complains(1, {"no log file 'sislog'"}));
  };
  check();
  REQUIRE(eventually([&] { return shell("ls tmp/heddle-yarn-*").out.empty(); }));
  check();
  CHECK(shell("cat a1/logs/*-1/0.1.file.syslog").out == "why\n");
  CHECK_THAT(heddle("logs --file syslog " + this->submit("", "true")),
             Complains(1, {"no YARN application"}));
}

TEST_CASE_METHOD(Gateway,
                 "log folder: the API lists its files, and reads one as it does a stream") {
  const auto web = "127.0.0.1:" + std::to_string(free_port());
  restart_manager("--http " + web);
  start_agent("a1");
  auto submit = submission(running("echo out; echo why > $LOG_DIRS/syslog; exit 3"));
  submit.mutable_context()->set_attempts(1);
  client().call("submitApplication", submit);
  REQUIRE(reaches("1", "failed"));
  const auto get = [&](const std::string& target) {
    return shell(fmt::format("curl -sS --noproxy '*' -w '%{{http_code}}' "
                             "'http://{}/api/v1/jobs/1/tasks/0/{}' "
                             "-H \"Authorization: Bearer $($HEDDLE web | cut -d= -f2)\"",
                             web, target))
        .out;
  };
  CHECK(get("logs/files") == "[\"syslog\"]\n200");
  CHECK(get("logs?file=syslog") == "why\n200");
  CHECK(get("logs?file=syslog&from=-2") == "y\n200");
  CHECK_THAT(get("logs?file=../0.1.out"), Contains("no log file") && Catch::EndsWith("404"));
  CHECK_THAT(get("logs?file=syslog&stream=err"), Catch::EndsWith("400"));
}

TEST_CASE_METHOD(Gateway, "log folder: it is read as it grows, and outlasts a kill or the agent") {
  auto& agent = start_agent("a1");
  auto submit = submission(running(fmt::format(
      "echo one > $LOG_DIRS/log; cd {}; until [ -e go ]; do sleep 0.02; done; "
      "echo two >> $LOG_DIRS/log; echo $HEDDLE_JOB > went; until [ -e exit ]; do sleep 0.02; done; "
      "touch gone",
      path("open").string())));
  client().call("submitApplication", submit);
  REQUIRE(eventually([&] { return heddle("logs 1 --file log").out == "one\n"; }));
  auto& follower = start("logs 1 -f");

  SECTION("cancelled") {
    write("open/go");
    REQUIRE(eventually([&] { return !read("open/went").empty(); }));
    REQUIRE(heddle("cancel 1") == Result{});
  }
  SECTION("ended while its agent was away") {
    agent.stop(SIGKILL);
    write("open/go");
    write("open/exit");
    REQUIRE(eventually([&] { return std::filesystem::exists(path("open/gone")); }));
    start_agent("a1");
  }
  CHECK_THAT(follower.finish().out, Catch::StartsWith("==> task 0: log <==\none\ntwo\n"));
  REQUIRE(eventually([&] { return shell("ls tmp/heddle-yarn-*").out.empty(); }));
  CHECK(heddle("logs 1 --task 0 --file log").out == "one\ntwo\n");
}

}  // namespace
}  // namespace heddle::testing
