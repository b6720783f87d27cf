// Hadoop's own commands, out of Spark's jars.

#include "tests/pyspark/spark.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

TEST_CASE_METHOD(Spark, "Hadoop's commands list and kill") {
  auto& client = spark_submit("--name loom --num-executors 1 obey.py");
  REQUIRE(client.prints("ready"));
  const std::string id = json("show 1")["application"];
  const auto attempt = "appattempt" + id.substr(id.find('_')) + "_000001";

  CHECK_THAT(hadoop("ApplicationCLI application -list"),
             Contains(id) && Contains("loom") && Contains("SPARK") && Contains("RUNNING"));
  CHECK_THAT(hadoop("ApplicationCLI container -list " + attempt), Contains("containers :2"));
  CHECK_THAT(hadoop("NodeCLI -list -showDetails"),
             Contains("Total Nodes:2") && Contains("memory:4096, vCores:4, yarn.io/gpu: 1"));
  CHECK_THAT(hadoop("QueueCLI -status default"),
             Contains("root.default") && Contains("State : RUNNING"));
  CHECK_THAT(hadoop("QueueCLI -list all"), Contains("root.default"));

  hadoop("ApplicationCLI application -kill " + id);
  CHECK(json("show 1")["state"] == "cancelled");
  CHECK_THAT(hadoop("ApplicationCLI application -status " + id), Contains("Final-State : KILLED"));
  CHECK_THAT(hadoop("ApplicationCLI application -list"), !Contains(id));
  CHECK(is_all_free());
  write(shared("begin"));
  finish_with(1, client);
}

}  // namespace
}  // namespace heddle::testing
