// The client protocol and the operator's options, through the real program.

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>

#include "runtime/gateways/yarn/formats/ids.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"
#include "tests/runtime/gateways/yarn/gateway.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;
using Report = pb::ApplicationReport;

TEST_CASE_METHOD(Cluster,
                 "the gateway is off unless asked for, and its unsafe settings are refused") {
  const std::string manager = "manager --state other ";
  CHECK_THAT(heddle(manager + "--yarn 0.0.0.0:0"), Complains(2, {"--yarn-open"}));
  CHECK_THAT(heddle(manager + "--yarn 127.0.0.1:0 --yarn-user root"), Complains(2, {"root's"}));
  CHECK_THAT(heddle(manager + "--yarn 127.0.0.1:0 --yarn-user no-one"), Complains(2, {"no-one"}));
  CHECK_THAT(heddle(manager + "--yarn 127.0.0.1:0 --yarn-fetch curl"), Complains(2, {"{url}"}));
  start_manager();
  CHECK_THAT(start_agent("a1").err(), !Contains("YARN"));
  CHECK_THAT(heddle("yarn-conf hadoop"), Complains(1, {"is off", "--yarn"}));
}

TEST_CASE_METHOD(Gateway, "yarn-conf writes files that all can read, and loses none") {
  start_agent("a1", "--resource licence=2,3d=1");
  set_preparation([] {
    ::umask(077);
    return true;
  });
  REQUIRE(heddle("yarn-conf new/hadoop") == Result{});
  CHECK(shell("find new ! -perm -a+r -o -type d ! -perm -a+x").out.empty());
  CHECK_THAT(read("new/hadoop/yarn-site.xml"),
             Contains(address()) && Contains(">yarn.io/fpga,yarn.io/gpu,licence<"));
  CHECK(heddle("yarn-conf new/hadoop") == Result{});

  write("new/hadoop/core-site.xml", "theirs");
  write("new/hadoop/yarn-site.xml", "also theirs");
  CHECK_THAT(heddle("yarn-conf new/hadoop"), Complains(0, {"yarn-site.xml.old"}));
  CHECK(read("new/hadoop/core-site.xml") == "theirs");
  CHECK(read("new/hadoop/yarn-site.xml.old") == "also theirs");
  CHECK_THAT(heddle("yarn-conf new/hadoop/core-site.xml"), Complains(1, {"cannot write"}));

  REQUIRE(shell("mkdir -m 700 empty private && touch private/key").code == 0);
  CHECK(heddle("yarn-conf empty") == Result{});
  CHECK_THAT(heddle("yarn-conf private"), Complains(0, {"not every user can enter", "private"}));
  CHECK(shell("stat -c %a empty private").out == "755\n700\n");
}

TEST_CASE_METHOD(Gateway,
                 "what is not supported gets Hadoop's exception, and the connection lasts") {
  auto hadoop = client();
  CHECK_THROWS_WITH(hadoop.call("moveApplicationAcrossQueues"), Contains("RpcNoSuchMethod"));
  CHECK_THROWS_WITH(hadoop.call("getApplicationReport"), Contains("ApplicationNotFound"));
  hadoop.switch_to("org.apache.hadoop.hdfs.protocol.ClientProtocol");
  CHECK_THROWS_WITH(hadoop.call("mkdirs"), Contains("RpcNoSuchProtocol"));
  hadoop.switch_to(yarn::protocols::master);
  CHECK_THROWS_WITH(hadoop.call("allocate"), Contains("AccessControlException"));
}

TEST_CASE_METHOD(Gateway, "an application is one stored job, which says why it waits") {
  auto submit = submission(running("echo woven > <LOG_DIR>/stdout; exec sleep 600"));
  submit.mutable_context()->set_name("loom");
  const auto& id = submit.context().id();
  client().call("submitApplication", submit);
  restart_manager();
  client().call("submitApplication", submit);
  REQUIRE(json("jobs").size() == 1);
  CHECK(json("show 1")["application"] == yarn::to_string(id));
  CHECK(report(id).state() == Report::ACCEPTED);
  CHECK(chief_reason("1")["kind"] == "no_nodes");
  CHECK_THAT(report(id).diagnostics(), Contains("The cluster has no nodes; start an agent"));

  start_agent("a1");
  CHECK(eventually([&] { return heddle("logs 1").out == "woven\n"; }));
  // What a guest leaves behind must not hold up the container's shepherd.
  CHECK(heddle("exec 1", "sleep 600 >/dev/null 2>&1 &") == Result{});
  pb::ApplicationRef named;
  *named.mutable_id() = id;
  CHECK(eventually(
      [&] { return client().call<pb::Killed>("forceKillApplication", named).completed(); }));
  CHECK(report(id).state() == Report::KILLED);
  CHECK(node("a1")["tasks"] == 0);
  CHECK(eventually([&] { return shell("find tmp -mindepth 2").out.empty(); }));
}

TEST_CASE_METHOD(Gateway, "applications that version 1 stored are listed, and run") {
  if (!is_root()) return;
  std::filesystem::create_directory(path("earlier"));
  copy_file(source_folder() / "tests/runtime/manager/store/fixtures/version-1-applications.db",
            path("earlier/store.db"));
  stop_manager();
  REQUIRE(shell("rm -r manager && mv earlier manager").code == 0);
  restart_manager();
  const auto stored = client().call<pb::ApplicationReports>("getApplications").reports();
  REQUIRE(stored.size() == 2);
  CHECK(stored[0].state() == Report::KILLED);
  CHECK(stored[1].state() == Report::ACCEPTED);
  CHECK(stored[1].name() == "loom");
  CHECK(stored[1].tags(0) == "nightly");
  start_agent("a1");
  CHECK(eventually([&] { return heddle("logs 2").out == "woven\n"; }));
}

TEST_CASE_METHOD(Gateway, "write a store with applications", "[.fixture]") {
  for (int count = 0; count < 2; ++count) {
    auto submit = submission(running("echo woven; exec sleep 600"));
    submit.mutable_context()->set_name("loom");
    submit.mutable_context()->add_tags("nightly");
    Hadoop{address(), "", ::geteuid()}.call("submitApplication", submit);
  }
  REQUIRE(heddle("cancel 1") == Result{});
  REQUIRE(reaches("1", "cancelled"));
  stop_manager();
  copy_file(path("manager/store.db"), "applications.db");
}

TEST_CASE_METHOD(Gateway, "a submission that cannot run is refused with the cause") {
  start_agent("a1");
  auto submit = submission(running("true"));
  auto& context = *submit.mutable_context();
  std::string cause;
  SECTION("queue") { context.set_queue(cause = "nowhere"); }
  SECTION("size") {
    context.mutable_size()->set_memory_mb(4096);
    cause = "no node has";
  }
  SECTION("scheme") {
    *context.mutable_master()->add_files() = file_at("/app.jar", "app.jar");
    context.mutable_master()->mutable_files(0)->mutable_source()->mutable_url()->set_scheme("hdfs");
    cause = "hdfs://";
  }
  CHECK_THROWS_WITH(client().call("submitApplication", submit),
                    Contains("YarnException") && Contains(cause));
  CHECK(json("jobs --all").empty());
}

TEST_CASE_METHOD(Gateway, "a master whose file is missing fails twice, and says which") {
  start_agent("a1");
  auto master = running("true");
  *master.add_files() = file_at(path("open/absent.jar"), "app.jar");
  const auto submit = submission(master);
  client().call("submitApplication", submit);
  const auto ended = final_report(submit.context().id());
  CHECK(ended.state() == Report::FAILED);
  CHECK(ended.attempt().number() == 2);
  CHECK_THAT(ended.diagnostics(), Contains("absent.jar") && Contains("No such file"));
}

TEST_CASE_METHOD(Gateway, "another scheme goes through the operator's command") {
  write("open/fetch", "#!/bin/sh\necho \"from $1\" > \"$2\"");
  REQUIRE(shell("chmod 755 open/fetch").code == 0);
  auto& other =
      start_shell(fmt::format("exec \"$HEDDLE\" up --state up --simulate gpu=0 --yarn 127.0.0.1:0 "
                              "--yarn-fetch '{} {{url}} {{file}}'",
                              path("open/fetch").string()));
  REQUIRE(other.says("joined as"));
  const auto said = other.err();
  const auto from = said.find("127.0.0.1:");

  auto master = running("cp data " + path("open/copy").string());
  *master.add_files() = file_at("/data", "data");
  master.mutable_files(0)->mutable_source()->mutable_url()->set_scheme("hdfs");
  Hadoop{said.substr(from, said.find('\n', from) - from), "", ::geteuid()}.call("submitApplication",
                                                                                submission(master));
  CHECK(eventually([&] { return read("open/copy") == "from hdfs:///data\n"; }));
}

TEST_CASE_METHOD(Gateway, "masters leave room for containers") {
  start_agent("a1");
  for (int count = 0; count < 2; ++count)
    client().call("submitApplication", submission(running("exec sleep 600")));
  REQUIRE(reaches("1", "running"));
  CHECK(chief_reason("2")["kind"] == "application_limit");
  REQUIRE(heddle("cancel 1") == Result{});
  CHECK(reaches("2", "running"));
}

TEST_CASE_METHOD(Gateway,
                 "an agent without root lends its account only if told to, and clears up") {
  if (!is_root()) return;
  const bool lends = GENERATE(false, true);
  if (lends) restart_manager("--yarn-user games");
  auto& agent = start_shell(
      "install -m 644 manager/agent.cluster open && "
      "install -m 755 $HEDDLE $HEDDLE-server $HEDDLE-keeper open && cd open && exec "
      "setpriv --reuid games --regid games --clear-groups ./heddle agent --cluster agent.cluster "
      "--state a1 --name a1 --simulate gpu=0 --yarn-scratch .");
  REQUIRE(agent.says("joined as"));
  const auto submit = submission(running("id -un; mkdir -p d/e; chmod -R a-w d"));
  Hadoop{address(), "daemon", ::getpwnam("daemon")->pw_uid}.call("submitApplication", submit);
  CHECK(Contains("--yarn-user games").match(final_report(submit.context().id()).diagnostics()) ==
        !lends);
  CHECK(heddle("logs 1 --task 0").out == (lends ? "games\n" : ""));
  CHECK(eventually([&] { return shell("ls open/heddle-yarn-*").out.empty(); }));
}

TEST_CASE_METHOD(Gateway, "a job runs as its claimed user only if the peer's uid proves it") {
  if (!is_root()) return;
  restart_manager("--yarn-user games");
  start_agent("a1");
  const auto daemon = ::getpwnam("daemon")->pw_uid;
  const auto bin = ::getpwnam("bin")->pw_uid;
  const auto [claim, uid, runs_as] =
      GENERATE_COPY(table<std::string, uid_t, std::string>({{"daemon", daemon, "daemon"},
                                                            {"daemon", bin, "games"},
                                                            {"root", 0, "games"},
                                                            {"daemon", 0, "games"}}));
  const auto submit = submission(running("id -un; exec sleep 600"));
  Hadoop{address(), claim, uid}.call("submitApplication", submit);
  CHECK(eventually([&] { return !heddle("logs 1").out.empty(); }));
  CHECK(heddle("logs 1").out == runs_as + '\n');

  Hadoop stranger{address(), "bin", bin};
  pb::ApplicationRef named;
  *named.mutable_id() = submit.context().id();
  CHECK_THROWS_WITH(stranger.call("forceKillApplication", named), Contains("only its owner"));
  CHECK_THROWS_WITH(stranger.call("submitApplication", submit), Contains("another job has the id"));
  Hadoop{address(), claim, uid}.call("forceKillApplication", named);
  CHECK(reaches("1", "cancelled"));
}

}  // namespace
}  // namespace heddle::testing
