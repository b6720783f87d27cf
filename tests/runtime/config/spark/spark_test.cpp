#include <set>
#include <string>
#include <vector>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/spark/plan.hpp"
#include "tests/support/files.hpp"

namespace heddle::spark {
namespace {

using namespace std::string_view_literals;
using Catch::Contains;
using Json = nlohmann::json;
using Keys = std::set<std::string>;

/// What `spark-plan --json` would print.
Json outcome(Settings settings) {
  try {
    return Json::parse(to_json_line(make_plan(settings)));
  } catch (const Refusal& refusal) {
    for (const auto& key : refusal.keys()) CHECK_THAT(refusal.what(), Contains(key));
    return Json::parse(to_json_line(refusal));
  }
}

Settings settings_of(std::string_view text) { return {parse_properties(text), "job.conf"}; }
Json outcome(std::string_view text) { return outcome(settings_of(text)); }

JobShape shape_of(std::string_view text) {
  auto settings = settings_of(text);
  return shape_job(settings);
}

TEST_CASE("each case recorded from Spark gives its plan or its refusal") {
  const auto cases = Json::parse(
      read_file(testing::source_folder() / "tests/conformance/spark-cases.json", limits::mib));
  REQUIRE_FALSE(cases.empty());
  for (const auto& recorded : cases) {
    INFO(recorded.at("name"));
    std::string text;
    for (const auto& [key, value] : recorded.at("conf").items()) {
      text += key + " " + value.get<std::string>() + "\n";
    }
    auto expected = recorded.at("expect");
    auto got = outcome(text);
    if (expected.contains("error")) {
      REQUIRE(got["error"] == expected["error"]);
      for (const auto& key : expected["keys"]) {
        CHECK(got["keys"].get<Keys>().contains(key.get<std::string>()));
      }
    } else {
      CHECK(got.value("warn", Keys{}) == expected.value("warn", Keys{}));
      got.erase("warn");
      expected.erase("warn");
      CHECK(got == expected);
    }
  }
}

TEST_CASE("every role's YARN name for a resource that has its own key is a conflict") {
  const std::string mode = GENERATE("client", "cluster");
  const auto [role, prefix] = GENERATE(table<std::string, std::string>(
      {{"executor", "spark.executor."}, {"driver", "spark.driver."}, {"am", "spark.yarn.am."}}));
  const auto [name, suffix] = GENERATE(table<std::string, std::string>({
      {"memory", "memory"},
      {"mb", "memory"},
      {"memory-mb", "memory"},
      {"cores", "cores"},
      {"vcores", "cores"},
      {"cpu-vcores", "cores"},
      {"yarn.io/gpu", "resource.gpu.amount"},
      {"yarn.io/fpga", "resource.fpga.amount"},
  }));
  const auto key = "spark.yarn." + role + ".resource." + name + ".amount";
  auto got = outcome("spark.submit.deployMode " + mode + "\n" + key + " 1");
  INFO(key << " gives " << got);
  if (role == "am" && name.starts_with("yarn.io/")) {
    CHECK_FALSE(got.contains("error"));  // The master has no other way to ask for a device.
  } else {
    CHECK(got["error"] == "conflict");
    CHECK(got["keys"] == std::vector{key, prefix + suffix});
  }
}

TEST_CASE("a renamed device takes its conflict along") {
  const std::string renamed = "spark.yarn.resourceFpgaDeviceName board\n";
  CHECK(outcome(renamed + "spark.yarn.driver.resource.board.amount 1")["error"] == "conflict");
  CHECK(outcome(renamed + "spark.yarn.executor.resource.yarn.io/fpga.amount 1\n" +
                "spark.executor.resource.fpga.amount 2")["executor"]["resources"] ==
        Json{{"board", 2}, {"yarn.io/fpga", 1}});
}

TEST_CASE("a count, or a resource with no amount, is refused under every prefix") {
  const std::string prefix =
      GENERATE("executor", "driver", "task", "yarn.executor", "yarn.driver", "yarn.am");
  const auto resource = "spark." + prefix + ".resource.licence";
  auto got = outcome(resource + ".count 1");
  CHECK(got["error"] == "old-count");
  CHECK(got["keys"] == std::vector{resource + ".count", resource + ".amount"});
  CHECK(outcome(resource + " 1")["error"] == "missing-amount");
  CHECK(outcome(resource + ".vendor acme")["error"] == "missing-amount");
}

TEST_CASE("a value outside its grammar is refused by its key") {
  const auto [key, value] = GENERATE(table<std::string, std::string>({
      {"spark.executor.memory", ""},
      {"spark.executor.memory", "-2g"},
      {"spark.executor.memory", "2 g"},
      {"spark.executor.memory", "2gib"},
      {"spark.executor.memory", "2047t"},  // Its overhead takes it past 2^31 MiB.
      {"spark.executor.memory", "9223372036854775807p"},
      {"spark.executor.memoryOverhead", "1bb"},
      {"spark.executor.memoryOverheadFactor", "0"},
      {"spark.executor.memoryOverheadFactor", "nan"},
      {"spark.executor.cores", "0"},
      {"spark.executor.cores", "2147483648"},
      {"spark.executor.instances", "0"},
      {"spark.driver.memory", "0g"},
      {"spark.yarn.am.cores", "two"},
      {"spark.task.cpus", "0"},
      {"spark.task.resource.gpu.amount", "-0.5"},
      {"spark.driver.resource.licence.amount", "2G"},
      {"spark.yarn.executor.resource.scratch.amount", "2K"},
      {"spark.yarn.executor.resource.scratch.amount", "8192Pi"},
      {"spark.dynamicAllocation.enabled", "yes"},
      {"spark.submit.deployMode", "remote"},
      {"spark.yarn.resourceGpuDeviceName", ""},
      {"spark.cores.max", "0"},
  }));
  auto got = outcome(key + " " + value);
  INFO(key << " " << value);
  CHECK(got["error"] == "bad-value");
  CHECK(got["keys"] == std::vector{key});
}

TEST_CASE("a bare size is MiB, but bytes off the heap") {
  auto got = outcome(
      "spark.yarn.am.memory 1000\nspark.yarn.am.memoryOverhead 24\n"
      "spark.memory.offHeap.enabled TRUE\nspark.memory.offHeap.size 3145729");
  CHECK(got["am"]["memory_mb"] == 1000 + 24);
  CHECK(got["executor"]["memory_mb"] == 1024 + 384 + 3);
}

TEST_CASE("settings are read as Java reads properties") {
  const auto text =
      GENERATE("spark.a 1 2\nspark.b=\n"sv, "spark.a=1 2\r\nspark.b\r\n"sv,
               "\t spark.a\t:  1 2 \rspark.b = \r"sv,
               "# spark.c \\\nspark.a 0\n ! spark.d\n\nspark.a 1 2\nspark.b"sv,
               "spark.a 1 \\\r\n    2\nspark.b \\"sv, "spark\\.\\u0061 1\\ 2\\t\nspark.b"sv);
  CHECK(parse_properties(text) == Properties{{"spark.a", "1 2"}, {"spark.b", ""}});
  CHECK(parse_properties("a\\=b c\\\\\nd e#f") == Properties{{"a=b", "c\\"}, {"d", "e#f"}});
}

TEST_CASE("a file with a byte-order mark is read, and one that is not text or too large is not") {
  const testing::TempFolder folder;
  const auto read = [&](std::string_view text) { return Settings::read(folder.write("f", text)); };
  CHECK(outcome(read("\xef\xbb\xbfspark.executor.instances 7"))["executors"] == 7);
  CHECK_THROWS_WITH(read("\xff\xfes\0p\0"sv), Contains("UTF-16"));
  CHECK_THROWS_WITH(read(std::string(limits::spark_file_bytes + 1, '#')), Contains("limit"));
}

TEST_CASE("a key that Spark would drop for its spelling is pointed out") {
  const auto [line, remark] = GENERATE(table<std::string, std::string>({
      {"spark.executor.memroy 2g", "did you mean spark.executor.memory?"},
      {"SPARK.EXECUTOR.CORES 2", "did you mean spark.executor.cores?"},
      {"spark.executor.resources.gpu.amount 1", "did you mean spark.executor.resource.gpu.amount?"},
      {"spark.executor.resource.GPU.amount 1", "is never requested"},
      {"--conf spark.executor.cores=2", "'--conf'"},
      {"spark.executor.memory,2g", "should read 'spark.KEY VALUE'"},
  }));
  const auto shape = shape_of(line + "\nspark.driver.port 7\nspark.driver.host h");
  REQUIRE(shape.warnings.size() == 1);
  CHECK_THAT(shape.warnings.front(), Contains(remark));
}

TEST_CASE("the ceilings of Spark on Mesos cap a job, and ask for nothing") {
  const std::string caps = "spark.cores.max 8\nspark.mesos.gpus.max 4\n";
  auto shape = shape_of(caps + "spark.executor.resource.gpu.amount 2");
  CHECK(shape.each == Amounts{{"cpus", 1}, {"memory_mb", 1408}, {"gpu", 2}});
  CHECK(shape.max == Amounts{{"cpus", 8}, {"gpu", 4}});
  CHECK(shape.warnings.empty());

  shape = shape_of(caps);
  CHECK_FALSE(shape.each.contains("gpu"));
  REQUIRE(shape.warnings.size() == 1);
  CHECK_THAT(shape.warnings.front(), Contains("asks for none"));
  CHECK_THROWS_AS(shape_of("spark.mesos.gpus.max all"), Refusal);
}

TEST_CASE("a job has a task even where dynamic allocation would start with no executor") {
  CHECK(outcome("spark.dynamicAllocation.enabled true")["executors"] == 0);
  CHECK(shape_of("spark.dynamicAllocation.enabled true").tasks == 1);
}

TEST_CASE("files from real clusters make plans") {
  const auto folder = testing::public_data("spark");
  if (!folder) return;
  for (const auto& file : std::filesystem::directory_iterator{*folder}) {
    INFO(file.path());
    auto settings = Settings::read(file);
    CHECK(make_plan(settings).tasks_per_executor > 0);
    CHECK(settings.remarks_on_unread().empty());
  }
  auto got = outcome(Settings::read(*folder / "gpu-yarn.conf"));
  CHECK(got["executor"] ==
        Json{{"memory_mb", 1024 + 2048}, {"vcores", 8}, {"resources", {{"yarn.io/gpu", 1}}}});
}

}  // namespace
}  // namespace heddle::spark
