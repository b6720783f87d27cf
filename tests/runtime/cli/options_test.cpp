#include <array>
#include <string>
#include <vector>

#include <catch2/catch.hpp>

#include "runtime/cli/job_file.hpp"
#include "runtime/cli/node_options.hpp"
#include "tests/support/files.hpp"

namespace heddle::cli {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using testing::TempFolder;
using Words = std::vector<std::string>;

JobSpec job(const Words& words) {
  return read_job(Invocation{{"run", "COMMAND...", "Run"}, words}, {}).spec;
}

Error::Kind kind_of_refusal(const Words& words) {
  try {
    job(words);
  } catch (const Error& fault) {
    return fault.kind();
  }
  throw std::logic_error{"the words were accepted"};
}

void check_full_job(const JobSpec& spec) {
  CHECK(spec.name == "sweep");
  CHECK(spec.queue == "ml");
  CHECK(spec.priority == -2);
  CHECK(spec.tasks == 8);
  CHECK(spec.cpus == 0.5);
  CHECK(spec.memory_mb == 1536);
  CHECK(spec.gpus == 0.25);
  CHECK(spec.gpu_model == "a100");
  CHECK(spec.spread_gpus);
  CHECK(spec.allow_gpu_nodes);
  CHECK(spec.resources == Amounts{{"fpga", 1}, {"licence", 2}});
  CHECK(spec.bitstream == "/boards/fft.aocx");
  CHECK(spec.max == Amounts{{"gpu", 4}, {"cpus", 32}});
  CHECK(spec.prefer == Words{"a1", "a2", "a3"});
  CHECK(spec.require == Words{"a1", "b1"});
  CHECK(spec.avoid == Words{"/r2"});
  CHECK(spec.label == "fast");
  CHECK(spec.time_limit == 90s);
  CHECK(spec.retries == 3);
  CHECK(spec.after == std::vector<JobId>{4, 5});
  CHECK(spec.env == std::map<std::string, std::string>{{"A", "1,B=2"}, {"EMPTY", ""}});
  CHECK(spec.cwd == "/work");
  CHECK(spec.wait_for_nodes);
  CHECK(spec.command == Words{"python", "sweep.py"});
}

TEST_CASE("flags and a job file describe the same job") {
  // clang-format off
  check_full_job(job({
      "--name=sweep", "--queue", "ml", "--priority", "-2", "-n8", "--cpus", "0.5", "--memory", "1.5G",
      "--gpus", "0.25", "--gpu-model", "a100", "--spread-gpus", "--allow-gpu-nodes",
      "--resource", "yarn.io/fpga=1", "--resource", "licence=2", "--bitstream", "/boards/fft.aocx",
      "--max", "gpu=4,cpus=32", "--prefer", "a1,a2", "--prefer", "a3", "--require", "a1 b1",
      "--avoid", "/r2", "--label", "fast", "--time", "90s", "--retries", "3", "--after", "4,5",
      "--env", "A=1,B=2", "--env", "EMPTY=", "--cwd", "/work", "--wait-for-nodes",
      "--", "python", "sweep.py"}));
  // clang-format on

  const TempFolder folder;
  check_full_job(job({folder.write("job.toml", R"(
    command = ["python", "sweep.py"]
    name = "sweep"
    Queue = "ml"
    priority = -2
    tasks = 8
    cpus = 0.5
    memory = "1.5G"
    gpus = "0.25"
    gpu_model = "a100"
    spread-gpus = true
    allow-gpu-nodes = "TRUE"
    resource = { fpga = 1, licence = 2 }
    bitstream = "/boards/fft.aocx"
    max = "gpu=4,cpus=32"
    prefer = ["a1", "a2", "a3"]
    require = "a1, b1"
    avoid = "/r2"
    label = "fast"
    time = "90s"
    retries = 3
    after = [4, 5]
    cwd = "/work"
    wait-for-nodes = true
    [env]
    A = "1,B=2"
    EMPTY = ""
  )")}));
}

TEST_CASE("the command's words reach the job as they were typed") {
  const Words command{"tool", "[a,b]", "[]", "--", "++", "", "--name=", "--help", "-n", "x.toml"};
  auto words = GENERATE(Words{}, Words{"--"}, Words{"--cpus", "2"}, Words{"--spread-gpus", "--"});
  words.insert(words.end(), command.begin(), command.end());
  CHECK(job(words).command == command);
  CHECK(job({"--", "-x.toml"}).command == Words{"-x.toml"});
}

TEST_CASE("a resource that has a flag of its own means the same as that flag") {
  const auto spec = job({"--resource", "GPUs=2,vcores=3,memory=1G", "true"});
  CHECK(spec.gpus == 2);
  CHECK(spec.cpus == 3);
  CHECK(spec.memory_mb == 1024);
  CHECK(spec.resources.empty());
}

TEST_CASE("flags override a job file, on either side of its name") {
  const TempFolder folder;
  const auto file = folder.write("job.toml", R"(
    command = "hostname"
    each = "absent.tsv"
    cpus = 4
    gpus = 1
    prefer = ["a1"]
    wait-for-nodes = true
    env = { KEPT = 1, CHANGED = 1 }
  )");
  const auto spec = job({"--cpus", "2", file, "-n", "3", "--prefer", "b1", "--env", "CHANGED=2",
                         "--wait-for-nodes=false", "--", "date"});
  CHECK(spec.cpus == 2);
  CHECK(spec.gpus == 1);
  CHECK(spec.tasks == 3);
  CHECK(spec.each.empty());
  CHECK(spec.prefer == Words{"b1"});
  CHECK_FALSE(spec.wait_for_nodes);
  CHECK(spec.env == std::map<std::string, std::string>{{"CHANGED", "2"}, {"KEPT", "1"}});
  CHECK(spec.command == Words{"date"});
}

TEST_CASE("a path is relative to the file or the folder that it was written in") {
  const TempFolder folder;
  folder.write("jobs/shards.tsv", "a\nb\n");
  const auto spec =
      job({folder.write("jobs/job.toml", "command = ['x']\neach = 'shards.tsv'\ncwd = 'out'"),
           "--bitstream", "fft.aocx"});
  CHECK(spec.tasks == 2);
  CHECK(spec.cwd == folder.path() / "jobs/out");
  CHECK(spec.bitstream == std::filesystem::current_path() / "fft.aocx");
}

TEST_CASE("a bad flag is a usage error that names it") {
  const auto [words, message] = GENERATE(table<Words, std::string>({
      {{"--gpu", "1", "x"}, "'--gpu' is not an option (did you mean --gpus?)"},
      {{"--memory", "lots", "x"}, "--memory: 'lots' is not a size"},
      {{"-n", "0", "x"}, "--tasks: '0' is not a whole number from 1 to 1000000"},
      {{"-n", "4294967297", "x"}, "is not a whole number"},
      {{"--time", "10", "x"}, "with its unit"},
      {{"--after", "first", "x"}, "'first' is not a job's number"},
      {{"--env", "HOME", "x"}, "'HOME' is not NAME=VALUE"},
      {{"--require", "", "x"}, "--require: the value is empty"},
      {{"--require", " , ", "x"}, "--require: the value is empty"},
      {{"--queue=", "x", "y"}, "--queue needs a value"},
      {{"--queue", "--", "x"}, "--queue needs a value"},
      {{"--queue"}, "--queue needs a value"},
      {{"-n", "2", "--each", "f", "x"}, "give only one"},
      {{"--cpus", "1"}, "there is no command"},
      {{"job.toml", "x"}, "put -- before it"},
  }));
  CHECK_THROWS_WITH(job(words), Contains(message));
  CHECK(kind_of_refusal(words) == Error::Kind::usage);
}

TEST_CASE("a bad job file is refused with its name and key") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"command = ['x']\nmemroy = '1G'", "did you mean 'memory'?"},
      {"command = ['x']\n[job]\ncpus = 1", "there is no such key"},
      {"command = ['x']\nmemory = 'lots'", "memory: 'lots' is not a size"},
      {"command = ['x']\ncpus = [1, 2]", "write a single number"},
      {"command = ['x']\ngpu-model = 'a'\nGPU_MODEL = 'b'", "another spelling"},
      {R"(command = ["a\u0000b"])", "NUL"},
      {"command = 'python x.py'", "write a list"},
      {"command = ['python', 3.10]", "put a decimal in quotes"},
      {"command = ['x']\nenv = { VERSION = 3.10 }", "put a decimal in quotes"},
      {"cpus = 1", "has no command"},
      {"command = ['x']\nmemory = 2G", "TOML"},
  }));
  const TempFolder folder;
  const Words words{folder.write("job.toml", text)};
  CHECK_THROWS_WITH(job(words), Contains("job.toml") && Contains(message));
  CHECK(kind_of_refusal(words) == Error::Kind::refused);
}

TEST_CASE("a job file whose keys nest without end is refused") {
  std::string key;
  for (int depth = 0; depth < 200'000; ++depth) key += "a.";
  const TempFolder folder;
  CHECK_THROWS_WITH(job({folder.write("job.toml", key + "a = 1")}), Contains("past the limit"));
}

TEST_CASE("Spark's settings shape the tasks, and other options override them") {
  const TempFolder folder;
  const auto conf = folder.write("spark.conf", R"(
    spark.executor.instances 5
    spark.executor.cores 4
    spark.executor.memory 2g
    spark.executor.resource.gpu.amount 2
    spark.executor.resource.fpga.amount 1
    spark.cores.max 8
    spark.mesos.gpus.max 4
  )");
  auto spec = job({"--spark-conf", conf, "x"});
  CHECK(spec.tasks == 5);
  CHECK(spec.cpus == 4);
  CHECK(spec.memory_mb == 2048 + 384);
  CHECK(spec.gpus == 2);
  CHECK(spec.resources == Amounts{{"fpga", 1}});
  CHECK(spec.max == Amounts{{"cpus", 8}, {"gpu", 4}});

  spec = job({"-n", "3", "--gpus", "1", "--max", "gpu=2", "--spark-conf", conf, "x"});
  CHECK(spec.tasks == 3);
  CHECK(spec.cpus == 4);
  CHECK(spec.gpus == 1);
  CHECK(spec.max == Amounts{{"cpus", 8}, {"gpu", 2}});

  folder.write("shards.tsv", "a\nb\n");
  spec = job({folder.write("job.toml", "command = 'x'\neach = 'shards.tsv'\nspark-conf = 'absent'"),
              "--spark-conf", conf});
  CHECK(spec.tasks == 2);
  CHECK(spec.cpus == 4);

  const Words old{"--spark-conf", folder.write("old.conf", "spark.task.resource.gpu.count 1"), "x"};
  CHECK_THROWS_WITH(job(old), Contains("old.conf") && Contains("spark.task.resource.gpu.amount"));
  CHECK(kind_of_refusal(old) == Error::Kind::refused);
}

TEST_CASE("operands are counted as the synopsis says") {
  bool json = false;
  const auto parse = [&](std::string_view operands, const Words& words) {
    return Invocation{{"verb", operands, "Do"}, words}.parse({switch_option("json", "JSON", json)});
  };
  CHECK(parse("FILE...", {"[a]", "--json", "b", "--", "--json"}) == Words{"[a]", "b", "--json"});
  CHECK(json);
  CHECK(parse("JOB", {"-5"}) == Words{"-5"});
  CHECK_THROWS_WITH(parse("JOB...", {"--json"}), Contains("JOB is missing"));
  CHECK_THROWS_WITH(parse("JOB", {"1", "2"}), Contains("'2' is one argument too many"));
  CHECK_THROWS_WITH(parse("", {"1"}), Contains("'1' is one argument too many"));
  CHECK_THROWS_WITH(parse("", {"--jsn"}), Contains("did you mean --json?"));
}

TEST_CASE("flags describe a manager and its node") {
  ManagerOptions manager;
  NodeOptions node;
  const Words words{"--config=a.xml", "--config=b.xml",   "--node-timeout=30s", "--name=a1",
                    "--memory=2G",    "--simulate=gpu=4", "--simulate=fpga=1"};
  Invocation{{"up", "", "Run"}, words}.parse_groups(
      std::array{manager_flags(manager), node_flags(node)});
  CHECK(manager.config == std::vector<std::filesystem::path>{"a.xml", "b.xml"});
  CHECK(manager.node_timeout == 30s);
  CHECK(node.name == "a1");
  CHECK(node.memory_mb == 2048);
  CHECK(node.simulate == Amounts{{"gpu", 4}, {"fpga", 1}});
}

TEST_CASE("the use of a flag for the embedded cluster is noticed") {
  NodeOptions node;
  std::string_view used;
  const Words words{"--node-cpus", "8", "true"};
  read_job(Invocation{{"run", "", "Run"}, words}, {embedded_flags(node, used)});
  CHECK(node.cpus == 8);
  CHECK(used == "node-cpus");
}

}  // namespace
}  // namespace heddle::cli
