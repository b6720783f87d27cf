// What describes a job: flags, job files, --each files and Spark's settings.
#include "runtime/cli/job_file.hpp"
#include "runtime/client/forms/shards.hpp"
#include "runtime/config/spark/plan.hpp"
#include "runtime/manager/validation.hpp"
#include "tests/fuzz/target.hpp"

namespace heddle::fuzz {
namespace {

/// Two options name a file to read, and get one of ours instead.
void apply_and_vet(JobSettings settings) {
  static const std::map<std::string_view, std::string> own_files{
      {"each", scratch_file("job/each", "part-0\ta1\n")},
      {"spark-conf", scratch_file("job/spark.conf", "spark.executor.cores 2\n")}};
  for (const auto& option : job_options()) {
    const auto given = settings.values.find(option.name);
    // These two are only made absolute.
    const bool is_read = option.shape == JobOption::Shape::path && option.name != "cwd" &&
                         option.name != "bitstream";
    if (is_read && given != settings.values.end()) given->second = {own_files.at(option.name)};
  }
  JobDraft draft;
  apply_settings(draft, settings);
  validate(draft.spec);
}

void read_flags(std::string_view input) {
  if (input.find('\0') != std::string_view::npos) throw Error{"no argument can hold a NUL"};
  const auto words = parts_of(input);
  JobSettings flags;
  const std::vector groups{cli::job_flags(flags)};
  try {
    flags.command = cli::Invocation{{"submit", "", "Submit"}, words}.parse_job(groups).command;
  } catch (const cli::HelpRequest&) {
    return;
  }
  apply_and_vet(flags);
}

void read_job_file(std::string_view input) {
  apply_and_vet(cli::read_job_file(scratch_file("job.toml", input)));
}

void read_each_file(std::string_view input) {
  const std::vector<NodeStatus> nodes{{.name = "a1"}, {.name = "a2.example"}};
  for (const auto* name : {"each.txt", "each.tsv", "each.csv"}) {
    const auto file = read_shards(scratch_file(name, input));
    for (const auto& shard : file.shards) {
      expect(shard.argument.find('\0') == std::string::npos, "an argument can be passed on");
    }
    check_shard_hosts({.each = file.shards}, file.source, nodes);
  }
}

void read_spark_settings(std::string_view input) {
  auto settings = spark::Settings::read(scratch_file("spark.conf", input));
  try {
    to_json_line(make_plan(settings));
    shape_job(settings);
  } catch (const spark::Refusal& refusal) {
    to_json_line(refusal);
    throw;
  }
}

constexpr auto job_file = R"(command = ["train", "{}", 3]
name = "nightly"
priority = -2
each = "parts.tsv"
spark_conf = "etl.conf"
memory = "1.5G"
gpus = 0.5
gpu-model = "a100"
resource = { licence = 2 }
max = ["gpu=4", "cpus=32"]
prefer = ["a1", "a2"]
avoid = "/r1"
time = "1h30m"
fence = true
after = [1, 2]
cwd = "data"
[env]
LANG = "C"
)";

constexpr auto spark_client = R"(# A comment
spark.executor.instances 4
spark.executor.cores=8
spark.executor.memory : 8g
spark.executor.memoryOverheadFactor 0.2
spark.executor.resource.gpu.amount 1
spark.task.resource.gpu.amount 0.25
spark.task.cpus \
  2
spark.yarn.am.memory \u0031g
spark.yarn.executor.resource.disk.amount 10G
spark.cores.max 64
spark.mesos.gpus.max 8
)";

constexpr auto spark_cluster = R"(spark.submit.deployMode cluster
spark.driver.memory 2048m
spark.driver.cores 2
spark.driver.memoryOverhead 512
spark.dynamicAllocation.enabled true
spark.dynamicAllocation.minExecutors 1
spark.dynamicAllocation.initialExecutors 2
spark.dynamicAllocation.maxExecutors 9
spark.memory.offHeap.enabled true
spark.memory.offHeap.size 1gb
spark.yarn.isPython true
spark.executor.pyspark.memory 1g
spark.yarn.resourceGpuDeviceName example/gpu
)";

}  // namespace

std::vector<Target> job_targets() {
  return {{"job-flags",
           read_flags,
           {joined({"-n4", "--cpus=2", "--memory", "1G", "--fence", "--env", "A=b", "--after",
                    "1,2", "--retries", "3", "--", "train", "--fast"}),
            joined({"job.toml", "--each", "-", "--spread-gpus=false", "--", "train"})}},
          {"job-file", read_job_file, {job_file, "command = 'true'\ntasks = 3\n"}},
          {"each-file", read_each_file, {"file\thosts\r\npart-0\ta1,a2\r\n\"a \"\"b\"\", c\"\n"}},
          {"spark", read_spark_settings, {spark_client, spark_cluster}}};
}

}  // namespace heddle::fuzz
