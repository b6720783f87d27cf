// Spark's jobs give their answers.

#include "tests/pyspark/spark.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

constexpr const char* pi = R"("$SPARK_HOME/examples/src/main/python/pi.py" 10)";

TEST_CASE_METHOD(Spark, "pi.py gives its answer in client mode", "[ci]") {
  CHECK_THAT(finish_with(0, spark_submit(pi)).out, Contains("Pi is roughly 3.1"));
  REQUIRE(reaches("1", "succeeded"));
  const auto job = json("show 1");
  CHECK(job["name"] == "PythonPi");
  CHECK(job["user"] == user());
  CHECK(is_all_free());
}

TEST_CASE_METHOD(Spark, "pi.py gives its answer in cluster mode") {
  finish_with(0, spark_submit(std::string{"--deploy-mode cluster "} + pi));
  CHECK_THAT(heddle("logs 1 --task 0").out, Contains("Pi is roughly 3.1"));
  CHECK(json("show 1")["state"] == "succeeded");
  CHECK(is_all_free());
}

TEST_CASE_METHOD(Spark, "a shuffle reads files, archives and arguments as they were given") {
  write(shared("one.txt"), "warp weft warp\n");
  write(shared("two.txt"), "weft warp shed\n");
  REQUIRE(shell("cd client && tar czf more.tgz two.txt").code == 0);
  const std::string mode = GENERATE("client", "cluster");
  const auto result = finish_with(
      0, spark_submit("--deploy-mode " + mode + " --files one.txt#first --archives more.tgz#more " +
                      R"(count_words.py 'two words' '$HOME' "it's" 'q"q')"));
  CHECK_THAT(mode == "client" ? result.out : heddle("logs 1 --task 0").out,
             Contains("[('shed', 100), ('warp', 300), ('weft', 200)]") &&
                 Contains(R"(two words|$HOME|it's|q"q)"));
}

TEST_CASE_METHOD(Spark, "each executor sees one GPU of its own", "[ci]") {
  auto& client = spark_submit(
      "--num-executors 2 --files gpus.sh --conf spark.task.resource.gpu.amount=1 "
      "--conf spark.executor.resource.gpu.amount=1 "
      "--conf spark.executor.resource.gpu.discoveryScript=./gpus.sh list_gpus.py");
  CHECK_THAT(finish_with(0, client).out, Contains("[('a1', ['0']), ('a2', ['0'])]"));
  CHECK(task("1", 0)["devices"].empty());
  for (const auto executor : {1, 2}) CHECK(task("1", executor)["devices"].size() == 1);
  CHECK(is_all_free());
}

TEST_CASE_METHOD(Spark, "a driver that fails is tried twice, and the job fails") {
  write(shared("fail.py"),
        "import pyspark\npyspark.SparkContext()\nraise ValueError('no thread')\n");
  finish_with(1, spark_submit("--deploy-mode cluster --num-executors 1 fail.py"));
  CHECK(json("show 1")["state"] == "failed");
  CHECK_THAT(heddle("logs 1").out, Contains("ValueError: no thread"));
  const std::string id = json("show 1")["application"];
  CHECK_THAT(hadoop("ApplicationCLI applicationattempt -list " + id),
             Contains("application attempts :2"));
}

TEST_CASE_METHOD(Spark, "an executor that no node could hold fails the job, with the reason") {
  auto& client = spark_submit(std::string{"--deploy-mode cluster --executor-cores 64 "} + pi);
  CHECK_THAT(finish_with(1, client).err, Contains("no node has 64 CPUs"));
}

TEST_CASE_METHOD(Spark, "a master may run inside spark-submit") {
  auto& client = spark_submit(std::string{"--conf spark.yarn.unmanagedAM.enabled=true "} + pi);
  CHECK_THAT(finish_with(0, client).out, Contains("Pi is roughly 3.1"));
  CHECK(reaches("1", "succeeded"));
  CHECK(is_all_free());
}

}  // namespace
}  // namespace heddle::testing
