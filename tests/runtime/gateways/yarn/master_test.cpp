// The test plays an application's master, with the token that the real one was given.

#include <csignal>

#include <fmt/core.h>

#include "runtime/gateways/yarn/formats/credentials.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "tests/runtime/gateways/yarn/gateway.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;
using Container = pb::Allocated::Container;

class Master {
 public:
  /// Its container stays until the file open/exit is made.
  explicit Master(Gateway& cluster, const std::string& queue = "default") : cluster_{cluster} {
    auto submit = cluster.submission(running(
        fmt::format("cd {}; cp $HADOOP_TOKEN_FILE_LOCATION $HEDDLE_JOB; mv $HEDDLE_JOB tokens; "
                    "until [ -e exit ]; do sleep 0.02; done",
                    cluster.path("open").string())));
    submit.mutable_context()->set_queue(queue);
    id = submit.context().id();
    cluster.client().call("submitApplication", submit);
    REQUIRE(eventually([&] { return !cluster.read("open/tokens").empty(); }));
    const auto given = yarn::TokenFile::decode(cluster.read("open/tokens")).tokens.at(0);
    std::filesystem::remove(cluster.path("open/tokens"));
    token.set_identifier(given.identifier);
    token.set_password(given.password);
    enrol();
  }

  Hadoop line() const { return {cluster_.address(), yarn::protocols::master, token}; }
  void enrol() {
    line().call("registerApplicationMaster");
    next.Clear();
  }

  /// Sends `next`, and adds the answer to what has been `heard`.
  pb::Allocated beat() {
    auto reply = line().call<pb::Allocated>("allocate", next);
    next.Clear();
    next.set_response_id(reply.response_id());
    heard.MergeFrom(reply);
    return reply;
  }
  bool beat_until(const std::function<bool()>& condition) {
    return eventually([&] {
      beat();
      return condition();
    });
  }

  Container obtain(const pb::ResourceRequest& request = asking(1)) {
    const auto before = heard.granted_size();
    *next.add_asks() = request;
    REQUIRE(beat_until([&] { return heard.granted_size() > before; }));
    return heard.granted(before);
  }
  pb::Allocated::Status next_end() {
    REQUIRE(beat_until([&] { return heard.ended_size() > ends_; }));
    return heard.ended(ends_++);
  }

  /// Returns why not.
  std::string start(const Container& container, const pb::LaunchContext& context) const {
    pb::StartContainers request;
    *request.add_starts()->mutable_context() = context;
    *request.mutable_starts(0)->mutable_token() = container.token();
    const auto& pass = *heard.node_tokens().rbegin();
    Hadoop node{yarn::to_string(pass.node()), yarn::protocols::node, pass.token()};
    const auto reply = node.call<pb::ContainersStarted>("startContainers", request);
    REQUIRE(reply.succeeded_size() + reply.failed_size() == 1);
    return reply.failed_size() == 0 ? "" : reply.failed(0).exception().message();
  }

  pb::ApplicationId id;
  pb::Token token;
  pb::Allocate next;
  pb::Allocated heard;

 private:
  Gateway& cluster_;
  int ends_ = 0;
};

TEST_CASE_METHOD(Gateway, "a master runs a container with a GPU, hears its end, and finishes") {
  start_agent("a1", "--simulate gpu=1");
  Master master{*this};
  CHECK(report(master.id).state() == pb::ApplicationReport::RUNNING);
  auto request = asking(1);
  request.mutable_priority()->set_value(3);
  request.set_request_id(7);
  auto& gpu = *request.mutable_size()->add_entries();
  gpu.set_name("yarn.io/gpu");
  gpu.set_value(1);
  const auto container = master.obtain(request);
  CHECK(container.priority().value() == 3);
  CHECK(container.request_id() == 7);
  CHECK(master.heard.nodes() == 1);

  REQUIRE(master
              .start(container, running("echo $CONTAINER_ID $CUDA_VISIBLE_DEVICES; "
                                        "stat -c %a $HADOOP_TOKEN_FILE_LOCATION; exit 3"))
              .empty());
  CHECK(master.next_end().exit_status() == 3);
  CHECK(heddle("logs 1 --task 1").out == yarn::to_string(container.id()) + " 0\n600\n");

  pb::Finish finish;
  finish.set_final_status(pb::SUCCEEDED);
  for (int repeat = 0; repeat < 2; ++repeat)
    CHECK(master.line().call<pb::Finished>("finishApplicationMaster", finish).unregistered());
  write("open/exit");
  CHECK(final_report(master.id).state() == pb::ApplicationReport::FINISHED);
  CHECK(heddle("wait 1").code == 0);
  CHECK_THROWS_WITH(master.beat(), Contains("ApplicationAttemptNotFound"));
}

TEST_CASE_METHOD(Gateway, "a lost answer is repeated, and a call out of turn or reach is refused") {
  start_agent("a1");
  Master master{*this};
  master.obtain();
  auto repeat = master.next;
  repeat.set_response_id(repeat.response_id() - 1);
  CHECK(master.line().call<pb::Allocated>("allocate", repeat).granted_size() == 1);
  repeat.set_response_id(1000);
  CHECK_THROWS_WITH(master.line().call("allocate", repeat), Contains("InvalidApplicationMaster"));
  CHECK_THROWS_WITH(master.enrol(), Contains("already registered"));

  *master.next.add_asks() = asking(1, 4096);
  CHECK_THROWS_WITH(master.beat(), Contains("InvalidResourceRequest") && Contains("no node has"));
  master.next.clear_asks();
  *master.next.add_asks() = asking(1);
  master.beat();
  CHECK_THAT(heddle("why 1").out, Contains("CPU"));
  CHECK(json("show 1")["counts"]["pending"] == 1);

  *master.next.add_releases() = master.heard.granted(0).id();
  CHECK(master.next_end().exit_status() == -100);
  CHECK(master.beat_until([&] { return master.heard.granted_size() == 2; }));
}

TEST_CASE_METHOD(Gateway, "a token is good for its own kind, application and container only") {
  start_agent("a1", "--cpus 4");
  Master master{*this};
  Master other{*this};
  const auto container = master.obtain();
  const auto foreign = other.obtain();
  const auto node = yarn::to_string(container.node());
  const auto refused = Contains("InvalidToken");

  CHECK_THROWS_WITH(Hadoop(node, yarn::protocols::node, master.token), refused);
  CHECK_THROWS_WITH(Hadoop(address(), yarn::protocols::master, master.heard.node_tokens(0).token()),
                    refused);
  auto forged = other.token;
  forged.set_password(master.token.password());
  CHECK_THROWS_WITH(Hadoop(address(), yarn::protocols::master, forged), refused);
  CHECK_THROWS_WITH(Hadoop(node, "ann", ::geteuid()).call("startContainers"), Contains("a token"));
  CHECK_THROWS_WITH(
      Hadoop(address(), yarn::protocols::client, master.token).call("getApplications"),
      Contains("AccessControl"));

  const auto wait = running("exec sleep 600");
  CHECK_THAT(master.start(foreign, wait), Contains("another application master's"));
  auto altered = container;
  altered.mutable_token()->set_identifier(foreign.token().identifier());
  CHECK_THAT(master.start(altered, wait), Contains("token"));
  *master.next.add_releases() = foreign.id();
  master.beat();
  CHECK(master.start(container, wait).empty());
  CHECK_THAT(master.start(container, wait), Contains("started before"));
  CHECK(other.start(foreign, wait).empty());
}

TEST_CASE_METHOD(Gateway, "a request that only a lost node could meet waits for it") {
  restart_manager("--node-timeout 2s");
  start_agent("a1");
  Master master{*this};
  auto& large = start_agent("b1", "--memory 8G");
  REQUIRE(master.start(master.obtain(asking(1, 4096)), running("exec sleep 600")).empty());
  large.stop(SIGKILL);
  CHECK(master.next_end().exit_status() == -100);
  *master.next.add_asks() = asking(1, 4096);
  master.beat();
  CHECK(json("show 1")["counts"]["pending"] == 1);
  start_agent("b1", "--memory 8G");
  CHECK(master.beat_until([&] { return master.heard.granted_size() == 2; }));
}

TEST_CASE_METHOD(Gateway, "containers outlive the manager and the agent, and their ends are told") {
  auto& agent = start_agent("a1", "--cpus 3");
  Master master{*this};
  const auto kept = master.obtain();
  REQUIRE(
      master.start(kept, running("echo \\$\\$ > " + path("open/pid").string() + "; exec sleep 600"))
          .empty());
  const auto pid = pid_in("open/pid");
  const auto unstarted = master.obtain();

  agent.stop(SIGKILL);
  restart_manager();
  CHECK_THROWS_WITH(master.beat(), Contains("ApplicationMasterNotRegistered"));
  master.enrol();
  start_agent("a1", "--cpus 3");
  const auto lost = master.next_end();
  CHECK(lost.id().number() == unstarted.id().number());
  CHECK(lost.exit_status() == -100);
  CHECK(node("a1")["used"]["cpus"] == 2);

  const auto later = master.obtain();
  CHECK(later.node().port() == kept.node().port());
  CHECK(master.start(later, running("true")).empty());
  CHECK(master.next_end().exit_status() == 0);
  REQUIRE(::kill(pid, SIGKILL) == 0);
  CHECK(master.next_end().exit_status() == 128 + SIGKILL);
  CHECK(eventually([&] { return lines_of(shell("ls tmp/*").out).size() == 1; }));
}

TEST_CASE_METHOD(Gateway,
                 "a master is told of a preemption before it comes, and is spared itself") {
  write("heddle.toml", "[preemption]\ngrace = '2s'\n[queues.a]\n[queues.b]\n");
  restart_manager("--config heddle.toml");
  start_agent("a1");
  Master master{*this, "a"};
  const auto victim = master.obtain();
  REQUIRE(master.start(victim, running("exec sleep 600")).empty());

  const auto job = submit("--queue b --memory 512m", "true");
  const auto ended = master.next_end();
  CHECK(ended.exit_status() == -102);
  CHECK_THAT(ended.diagnostics(), Contains("preempted by job " + job));
  REQUIRE(master.heard.preemption().certain().victims_size() > 0);
  CHECK(master.heard.preemption().certain().victims(0).id().number() == victim.id().number());
  CHECK(heddle("wait " + job).code == 0);
  CHECK(task("1")["state"] == "running");
}

}  // namespace
}  // namespace heddle::testing
