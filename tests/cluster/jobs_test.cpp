// A user's verbs, against a manager and agents that are processes of their own.

#include <csignal>

#include "heddle/client.hpp"
#include "tests/cluster/cluster.hpp"
#include "tests/cluster/terminal.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

// One child leaves the session, and another its parent too.
constexpr auto scatter = R"(
  setsid sh -c 'echo $$ > detached; exec sleep 600' &
  (setsid sh -c 'echo $$ > orphan; exec sleep 600' &)
  await go)";

TEST_CASE_METHOD(Cluster, "a submitted job is listed, shown, awaited and read") {
  start_manager();
  start_agent("a1", "--rack r1 --simulate gpu=2");
  REQUIRE(eventually([&] {
    auto devices = json("devices");
    return devices[0]["state"] == "free" && devices[1]["state"] == "free";
  }));
  const auto job =
      submit("--name train --gpus 1 --memory 512M", "echo out; echo err >&2; await go");
  REQUIRE(reaches(job, "running"));

  auto listed = json("jobs").at(0);
  CHECK(listed["job"].dump() == job);
  CHECK(listed["name"] == "train");
  CHECK(listed["queue"] == "root.default");
  CHECK_FALSE(listed["user"].get<std::string>().empty());

  const Json held{{"cpus", 1}, {"memory_mb", 512}, {"gpu", 1}, {"fpga", 0}};
  CHECK(node("a1")["rack"] == "r1");
  CHECK(node("a1")["total"] == Json{{"cpus", 2}, {"memory_mb", 2048}, {"gpu", 2}, {"fpga", 0}});
  CHECK(node("a1")["used"] == held);
  CHECK(queue("root.default")["used"] == held);

  auto devices = json("devices");
  REQUIRE(devices.size() == 2);
  CHECK(task(job)["devices"] == Json::array({devices[0]["id"]}));
  CHECK(devices[0]["allocated"] == 1);
  CHECK(devices[1]["state"] == "free");
  CHECK(devices[1]["simulated"] == true);

  write("go");
  CHECK(json("wait " + job).at(0)["state"] == "succeeded");
  CHECK(heddle("logs " + job) == Result{0, "out\n", "err\n"});
  CHECK(task(job)["exit_code"] == 0);
  CHECK(task(job)["node"] == "a1");
  CHECK(json("jobs").empty());
  CHECK(json("jobs --all").size() == 1);
  CHECK(node("a1")["used"]["cpus"] == 0);
}

TEST_CASE_METHOD(Cluster, "shards run on the hosts that hold them") {
  start_manager();
  start_agent("a1", "--rack r1");
  start_agent("a2", "--rack r1");
  start_agent("b1", "--rack r2");
  write("shards.tsv", "x\tb1\ny\ta2\nz\ta1\n");
  const auto result = heddle("run --each shards.tsv", "echo {} $HEDDLE_NODE $HEDDLE_LOCALITY");
  CHECK(lines_of(result.out) == Lines{"x b1 node", "y a2 node", "z a1 node"});
  CHECK(task("1", 2)["locality"] == "node");

  CHECK(heddle("run --require a2 -- printenv HEDDLE_NODE").out == "a2\n");
  CHECK(heddle("run --avoid /r1 -- printenv HEDDLE_NODE").out == "b1\n");
}

TEST_CASE_METHOD(Cluster, "output streams from an agent while its task runs") {
  start_manager();
  start_agent("a1");
  auto& run = start("run", "echo early; await go; echo late; exit 3");
  REQUIRE(eventually([&] { return run.out() == "early\n"; }));
  CHECK(heddle("logs 1") == Result{0, "early\n", ""});
  auto& follower = start("logs -f 1");
  REQUIRE(eventually([&] { return follower.out() == "early\n"; }));

  write("go");
  CHECK(run.finish() == Result{3, "early\nlate\n", ""});
  CHECK(follower.finish() == Result{0, "early\nlate\n", ""});
  CHECK_THAT(heddle("wait 1"), Complains(3, {"job 1 failed"}));
}

TEST_CASE_METHOD(Cluster, "logs prints the tasks in order, or just one") {
  start_manager();
  start_agent("a1");
  write("job.toml", R"(command = ["printenv", "HEDDLE_TASK"])");
  const auto job = json("submit job.toml -n 3")["job"].dump();
  REQUIRE(heddle("wait " + job).code == 0);
  CHECK(heddle("logs " + job).out == "0\n1\n2\n");
  CHECK(heddle("logs --task 1 " + job).out == "1\n");
}

TEST_CASE_METHOD(Cluster, "a job waits for those it comes --after, and is cancelled if one fails") {
  start_manager();
  start_agent("a1");
  const auto first = submit("", "await go");
  const auto second = submit("--after " + first, "exit 9");
  const auto third = submit("--after " + second, "touch ran");
  CHECK(chief_reason(second)["kind"] == "dependency");

  write("go");
  CHECK_THAT(heddle("wait " + third), Complains(143, {"cancelled", "job 2"}));
  CHECK(heddle("wait " + first + ' ' + second).code == 9);
  CHECK_FALSE(std::filesystem::exists(path("ran")));
}

TEST_CASE_METHOD(Cluster, "a job waits for a node that can hold it, and says so") {
  start_manager();
  const auto early = submit("", "true");
  CHECK(chief_reason(early)["kind"] == "no_nodes");
  start_agent("a1");
  CHECK(heddle("wait " + early).code == 0);

  const auto refusal = nlohmann::json::parse(heddle("submit --json --gpus 1 -- true").out);
  CHECK(refusal["code"] == "never_fits");
  CHECK(refusal["fields"]["why.needs"] == "gpu=1");

  const auto large = submit("--gpus 1 --wait-for-nodes", "true");
  CHECK(chief_reason(large)["kind"] == "never_fits");
  CHECK(chief_reason(large)["fields"] == refusal["fields"]);
  CHECK_THAT(heddle("jobs").out, Contains("never_fits"));
  CHECK(json("show " + large)["waiting"] == chief_reason(large));
  start_agent("g1", "--simulate gpu=1");
  CHECK(heddle("wait " + large).code == 0);
}

TEST_CASE_METHOD(Cluster, "run says by itself why its job waits") {
  start_manager();
  start_agent("a1");
  REQUIRE(reaches(submit("--cpus 2", "await go"), "running"));
  auto& run = start("run -- echo at last");
  REQUIRE(run.says("heddle: job 2 is waiting: "));
  CHECK_THAT(run.err(), Contains(heddle("why 2").out));

  write("go");
  CHECK(run.finish().out == "at last\n");
}

TEST_CASE_METHOD(Cluster, "Ctrl-C on run cancels its job in the cluster") {
  start_manager();
  start_agent("a1");
  auto& run = start("run", "echo $$ > pid; await never");
  const auto process = pid_in("pid");
  CHECK(run.stop(SIGINT).code == 130);
  CHECK(json("show 1")["state"] == "cancelled");
  CHECK_FALSE(is_alive(process));
}

TEST_CASE_METHOD(Cluster, "a job that has ended has no descendants") {
  start_manager();
  start_agent("a1");
  const auto job = submit("", scatter);
  const auto detached = pid_in("detached");
  const auto orphan = pid_in("orphan");

  SECTION("by itself") {
    write("go");
    CHECK(heddle("wait " + job).code == 0);
  }
  SECTION("when cancelled") {
    CHECK(heddle("cancel " + job) == Result{});
    CHECK(heddle("wait " + job).code == 143);
  }
  CHECK_FALSE(is_alive(detached));
  CHECK_FALSE(is_alive(orphan));
}

TEST_CASE_METHOD(Cluster, "a GPU passes on only when a job that ignores TERM is gone") {
  write("heddle.toml", R"(kill_grace = "1s")");
  start_manager("--config heddle.toml");
  start_agent("g1", "--simulate gpu=1");
  const auto stubborn = submit("--gpus 1", "trap '' TERM; echo $$ > stubborn; await never");
  REQUIRE(is_alive(pid_in("stubborn")));
  const auto waiter = submit("--gpus 1", "! kill -0 $(cat stubborn)");
  CHECK(json("show " + waiter)["state"] == "pending");

  REQUIRE(heddle("cancel " + stubborn).code == 0);
  CHECK(heddle("wait " + waiter).code == 0);
  CHECK(json("show " + stubborn)["state"] == "cancelled");
}

TEST_CASE_METHOD(Cluster, "a task is killed for its memory only if it named a size") {
  start_manager();
  start_agent("a1");
  if (node("a1")["enforces"].dump().find("memory") == std::string::npos) {
    WARN("SKIPPED: the agent has no right to limit memory here");
    return;
  }
  const auto* const use_256_mib = "exec dd if=/dev/zero of=/dev/null bs=256M count=1";
  CHECK_THAT(heddle("run --memory 32M", use_256_mib), Complains(137, {"out of memory", "32 MiB"}));
  CHECK(json("show 1")["state"] == "out_of_memory");
  CHECK(heddle("run", use_256_mib).code == 0);
}

TEST_CASE_METHOD(Cluster, "the command line, the library and the API filter jobs alike") {
  write("heddle.toml", "[queues.ml]\n[queues.web]\n");
  start_manager("--config heddle.toml --http 127.0.0.1:0");
  start_agent("a1");
  submit("--hold --queue ml --name Train", "true");
  submit(grant("ann", "--user ann") + " --hold --queue web --name crawl", "true");
  REQUIRE(reaches(submit("--queue ml --name retrain", "false"), "failed"));

  using Ids = std::set<JobId>;
  const auto ids_in = [](const Json& jobs) {
    Ids ids;
    for (const auto& job : jobs) ids.insert(job["job"].get<JobId>());
    return ids;
  };
  const auto check = [&](const std::string& flags, const JobFilter& filter,
                         const std::string& query, const Ids& expected) {
    CAPTURE(flags);
    CHECK(ids_in(json("jobs " + flags)) == expected);

    Ids listed;
    for (const auto& job : Client{path("manager/admin.cluster")}.jobs(false, filter))
      listed.insert(job.id);
    CHECK(listed == expected);

    const auto answer = shell(R"(link=$("$HEDDLE" web)
      curl -sS --noproxy '*' -H "Authorization: Bearer ${link#*=}" "${link%#*}api/v1/jobs?)" +
                              query + '"');
    CHECK(ids_in(Json::parse(answer.out)) == expected);
  };
  check("--state failed", {.states = {State::failed}}, "state=failed", {3});
  check("--user ann", {.user = "ann"}, "user=ann", {2});
  check("--queue ml", {.queue = "ml"}, "queue=ml", {1});
  check("--search TRAIN --state Pending,failed",
        {.states = {State::pending, State::failed}, .search = "TRAIN"},
        "search=TRAIN&state=Pending,failed", {1, 3});
  check("--user ann --queue ml", {.user = "ann", .queue = "ml"}, "user=ann&queue=ml", {});

  CHECK_THAT(heddle("jobs --state done"), Complains(2, {"--state", "'done'", "pending"}));
}

TEST_CASE_METHOD(Cluster, "the hint for an empty list of jobs mentions a filter") {
  start_manager();
  submit("--hold --wait-for-nodes", "true");
  Terminal terminal;
  terminal.start(*this, "jobs --user nobody-else");
  CHECK(terminal.shows("no job that matches is pending or running"));
}

}  // namespace
}  // namespace heddle::testing
