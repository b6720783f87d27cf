#include "tests/pyspark/spark.hpp"

#include <csignal>

#include <fmt/core.h>
#include <pwd.h>

#include "runtime/base/net/socket.hpp"
#include "tests/cluster/etcd.hpp"

namespace heddle::testing {

namespace fs = std::filesystem;

Spark::Spark()
    : user_{::geteuid() == 0 ? "nobody" : ::getpwuid(::geteuid())->pw_name},
      gateway_{fmt::format("--yarn 127.0.0.1:{}", free_port())} {
  const char* const home = std::getenv("SPARK_HOME");
  if (home == nullptr) FAIL("SPARK_HOME is not set; use ./dev test-spark");
  patience = std::chrono::minutes{5};
  set_variable("SPARK_HOME", home);
  set_variable("SPARK_LOCAL_IP", "127.0.0.1");
  set_variable("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
  set_variable("PATH", "/usr/local/bin:/usr/bin:/bin");
  set_variable("HADOOP_CONF_DIR", path("hadoop"));

  fs::copy(source_folder() / "tests/pyspark/jobs", path("client"));
  fs::copy(source_folder() / "examples/spark/gpus.sh", path("client"));
  REQUIRE(shell("chmod a+x . tmp && chmod -R a+rwX client").code == 0);
  manager_ = &start_manager(gateway_);
  for (const auto* name : {"a1", "a2"}) start_agent(name, "--cpus 4 --memory 4G --simulate gpu=1");
  REQUIRE(heddle("yarn-conf hadoop") == Result{});
}

Process& Spark::start_client(const std::string& command) {
  const auto* const as_nobody = "setpriv --reuid nobody --regid nogroup --clear-groups";
  return start_shell(fmt::format("cd client && HOME=$PWD TMPDIR=$PWD exec {} {}",
                                 ::geteuid() == 0 ? as_nobody : "", command));
}

Process& Spark::spark_submit(const std::string& arguments) {
  return start_client(
      R"("$SPARK_HOME/bin/spark-submit" --master yarn --conf "spark.yarn.stagingDir=file://$PWD" )"
      R"(--conf "spark.yarn.jars=local:$SPARK_HOME/jars/*" --conf spark.ui.enabled=false )"
      "--executor-memory 512m --driver-memory 512m " +
      arguments);
}

std::string Spark::hadoop(const std::string& command) {
  const auto* const java =
      R"(java -cp "$HADOOP_CONF_DIR:$SPARK_HOME/jars/*" org.apache.hadoop.yarn.client.cli.)";
  return finish_with(0, start_client(java + command)).out;
}

void Spark::restart_manager() {
  manager_->stop(SIGKILL);
  manager_ = &start_manager(gateway_);
}

Process& Spark::elect_managers() {
  const auto store = " --store " + start_etcd(*this);
  manager_->stop(SIGTERM);
  REQUIRE(heddle("store export --state manager backup").code == 0);
  REQUIRE(heddle("store import backup" + store).code == 0);
  fs::remove(path("manager/store.db"));
  manager_ = &start_manager(gateway_ + store);
  REQUIRE(
      start("manager --state standby --login off --yarn 127.0.0.1:0" + store).says("standing by"));
  REQUIRE(eventually([&] {
    return heddle("yarn-conf hadoop").code == 0 &&
           read("hadoop/yarn-site.xml").find("m1,m2") != std::string::npos;
  }));
  REQUIRE((node_becomes("a1", "ready") && node_becomes("a2", "ready")));
  return *manager_;
}

std::vector<Json> Spark::running_executors() {
  std::vector<Json> running;
  const auto job = json("show 1");
  std::ranges::copy_if(job["tasks"], std::back_inserter(running), [](const Json& task) {
    return task["index"] != 0 && task["state"] == "running";
  });
  return running;
}

bool Spark::is_all_free() {
  return eventually([&] {
    return node("a1")["tasks"] == 0 && node("a2")["tasks"] == 0 &&
           shell("find tmp -mindepth 2 -maxdepth 2").out.empty();
  });
}

Result finish_with(int code, Process& client) {
  auto result = client.finish();
  INFO(result.out << result.err);
  REQUIRE(result.code == code);
  return result;
}

}  // namespace heddle::testing
