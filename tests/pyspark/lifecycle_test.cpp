// What may happen to an application while it runs.

#include <csignal>

#include "tests/cluster/etcd.hpp"
#include "tests/pyspark/spark.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

TEST_CASE_METHOD(Spark, "dynamic allocation grows and shrinks") {
  auto& client = spark_submit(
      "--conf spark.dynamicAllocation.enabled=true --conf spark.dynamicAllocation.maxExecutors=2 "
      "--conf spark.dynamicAllocation.shuffleTracking.enabled=true "
      "--conf spark.dynamicAllocation.executorIdleTimeout=2s obey.py");
  REQUIRE(client.prints("ready"));
  CHECK(running_executors().empty());
  write(shared("begin"));
  CHECK(eventually([&] { return running_executors().size() == 2; }));
  write(shared("release"));
  REQUIRE(client.prints("sum 6"));
  CHECK(eventually([&] { return running_executors().empty(); }));
  write(shared("end"));
  finish_with(0, client);
}

TEST_CASE_METHOD(Spark, "an executor that is killed is replaced") {
  write(shared("begin"));
  auto& client = spark_submit("--num-executors 1 obey.py");
  REQUIRE(::kill(pid_in(shared("executor-0")), SIGKILL) == 0);
  CHECK(eventually([&] { return task("1", 1)["exit_code"] == 128 + SIGKILL; }));
  write(shared("release"));
  REQUIRE(client.prints("sum 6"));
  CHECK(task("1", 2)["state"] == "running");
  write(shared("end"));
  finish_with(0, client);
}

TEST_CASE_METHOD(Spark, "heddle cancel ends the application and frees everything") {
  write(shared("begin"));
  auto& client = spark_submit("--deploy-mode cluster --num-executors 2 obey.py \"$PWD\"");
  const auto executor = pid_in(shared("executor-0"));
  CHECK(heddle("cancel 1") == Result{});
  CHECK_THAT(finish_with(1, client).err, Contains("asked for it to stop"));
  CHECK(json("show 1")["state"] == "cancelled");
  CHECK(is_all_free());
  CHECK_FALSE(is_alive(executor));
}

struct Outage : Spark {
  void ride_out(const std::string& mode, const std::function<void()>& fault) {
    write(shared("begin"));
    auto& client = spark_submit("--deploy-mode " + mode + " --num-executors 2 obey.py \"$PWD\"");
    const auto first = pid_in(shared("executor-0"));
    const auto second = pid_in(shared("executor-1"));
    fault();
    CHECK(running_executors().size() == 2);

    REQUIRE(::kill(second, SIGKILL) == 0);
    CHECK(eventually(
        [&] { return json("show 1")["tasks"].size() == 4 && running_executors().size() == 2; }));
    CHECK(is_alive(first));
    write(shared("release"));
    write(shared("end"));
    finish_with(0, client);
    CHECK(reaches("1", "succeeded"));
    CHECK(is_all_free());
  }
};

TEST_CASE_METHOD(Outage, "an application survives SIGKILL of the manager, and can grow after it") {
  ride_out(GENERATE("client", "cluster"), [&] { restart_manager(); });
}

TEST_CASE_METHOD(Outage, "an application finds the next leader by itself") {
  if (!has_etcd()) return;
  const auto [mode, signal] = GENERATE(std::pair{"client", SIGKILL}, std::pair{"cluster", SIGSTOP});
  auto& leader = elect_managers();
  ride_out(mode, [&leader, signal = signal] { leader.signal(signal); });
}

}  // namespace
}  // namespace heddle::testing
