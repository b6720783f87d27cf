#include <boost/algorithm/string/replace.hpp>
#include <catch2/catch.hpp>

#include "runtime/sim/workload/formats/read.hpp"

namespace heddle::workload {
namespace {

using namespace std::chrono_literals;
using boost::replace_all_copy;
using Catch::Contains;
using Strings = std::vector<std::string>;

Workload read(const std::string& text, const Assumptions& assumptions = {}) {
  return read_workload({text, "tasks"}, assumptions);
}

std::vector<Node> nodes_in(const std::string& text) {
  Strings warnings;
  return read_nodes({text, "nodes"}, warnings);
}

const std::string pod_header = "name,cpu_milli,memory_mib,num_gpu,gpu_milli";
const std::string pods = pod_header +
                         ",gpu_spec,qos,creation_time,deletion_time,scheduled_time\n"
                         "late,1500,2048,1,460,T4|A10,LS,300,400,340\n"
                         "early,8000,0,2,1000,,BE,100,150,\n";

TEST_CASE("openb's tasks fill the cluster in the order of the file") {
  const auto workload = read(pods);
  CHECK(workload.fills);
  REQUIRE(workload.jobs.size() == 2);
  const auto& job = workload.jobs.front();
  CHECK(job.name == "late");
  CHECK(job.cpus == 1.5);
  CHECK(job.memory_mb == 2048);
  CHECK(job.gpus == 0.46);
  CHECK(job.gpu_models == Strings{"T4", "A10"});
  CHECK(job.category == "LS");
  CHECK_FALSE(job.runs_for);
  CHECK(workload.jobs.back().gpus == 2);
}

TEST_CASE("timed, they arrive as recorded, and run from being scheduled to being deleted") {
  const auto jobs = read(pods, {.timed = true, .speedup = 2}).jobs;
  CHECK(jobs.at(0).name == "early");
  CHECK(jobs.at(0).arrives == 0s);
  CHECK(jobs.at(0).runs_for == 50s);
  CHECK(jobs.at(1).arrives == 100s);
  CHECK(jobs.at(1).runs_for == 60s);
}

TEST_CASE("a table reads the same however it was saved") {
  const auto text = GENERATE(
      replace_all_copy(pods, "\n", "\r\n"), replace_all_copy(pods, "\n", "\r"),
      replace_all_copy(pods, ",", ";"), replace_all_copy(pods, ",", "\t"),
      replace_all_copy(pods, ",", " , "), replace_all_copy(pods, "\n", ",,\n,,,\n"),
      replace_all_copy(pods, "cpu_milli", "CPU Milli"), replace_all_copy(pods, "1500", "1500.0"),
      replace_all_copy(pods, "late", "\"late\""), "Pods of May\n\n# exported\n" + pods);
  CAPTURE(text);
  const auto jobs = read(text).jobs;
  REQUIRE(jobs.size() == 2);
  CHECK(jobs[0].name == "late");
  CHECK(jobs[0].cpus == 1.5);
  CHECK(jobs[0].gpu_models == Strings{"T4", "A10"});
  CHECK(jobs[1].category == "BE");
}

TEST_CASE("a name may hold what would otherwise be syntax") {
  const auto jobs = read(pod_header + "\n\"a, \"\"b\"\"\",1,1,0,0\n#7,1,1,0,0\n").jobs;
  CHECK(jobs.at(0).name == "a, \"b\"");
  CHECK(jobs.at(1).name == "#7");
}

TEST_CASE("what cannot be read is refused with its line and cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"", "tasks is not a workload"},
      {std::string{"n\0a\0", 4}, "save it as UTF-8"},
      {pod_header, "has no job"},
      {"name,cpu_milli\n", "line 1: the header has no column memory_mib"},
      {pod_header + ",name\n", "two columns give the name"},
      {pod_header + "\na,1,1,0,0,9", "line 2: it has 6 fields"},
      {pod_header + "\n\na,\"4,000\",1,0,0", "line 3: cpu_milli is '4,000'"},
      {pod_header + "\na,4.000,1,0,0", "in digits alone"},
      {pod_header + "\na,1,nan,0,0", "memory_mib is 'nan'"},
      {pod_header + "\na,1,1,2,500", "whole GPUs or a part of one"},
      {pod_header + "\na,1,1", "num_gpu is empty"},
      {pod_header + "\n" + std::string(100'000, 'a'), "longer than 64 KiB"},
      {pod_header + "\n\"a\nb\",1,1,0,0", "a quote is left open"},
      {pod_header + "\na,1,1,0,0\nTotal,1,1,0,0", "a row of totals"},
      {"a n/a 0 1 0 0\nb 0 0 1 0 0", "line 1: the time of submission is 'n/a'"},
      {"a 64.000 0 1 0 0", "line 1: the time of submission is '64.000', where the point may"},
      {"1 0 0 3.600 1 -1 -1 1 -1 -1 1 1 1 1 1 1 1 1", "the run time is '3.600', where"},
      {"1 0 0 60 1 -1 -1 1 -1 2.048 1 1 1 1 1 1 1 1", "the memory requested is '2.048', where"},
      {"a 0 0 1 0 0\nb 0 0 1 0", "line 2: it has 5 fields"},
      {"a 0 0 999999999999999 0 0", "the limit is 1000000"},
      {"a 0 0 1 0 0\nb 9000000000 0 1 0 0", "more than 3650 days"},
  }));
  CHECK_THROWS_WITH(read(text), Contains(cause));
}

TEST_CASE("a time may have a fraction, where its point cannot group thousands") {
  const auto [text, time] = GENERATE(table<std::string, Span>({{"64.5", 64'500ms},
                                                               {"0.125", 125ms},
                                                               {"1.2500", 1250ms},
                                                               {"1000.125", 1'000'125ms},
                                                               {"1.5e3", 1500s}}));
  CHECK(read("a 0 0 1 0 0\nb " + text + " 0 1 0 0").jobs.at(1).arrives == time);
}

TEST_CASE("a SWIM job has a map for each block, then a reduce for each gigabyte") {
  const auto workload = read(
      "job0\t49\t49\t268435457\t1073741824\t1073741824\n"
      "job1\t60\t11\t0\t0\t5\n");
  CHECK(workload.format == Format::swim);
  const auto& jobs = workload.jobs;
  REQUIRE(jobs.size() == 3);
  CHECK(jobs[0].tasks == 3);
  CHECK(jobs[0].replicas == 3);
  CHECK(jobs[1].name == "job0/reduce");
  CHECK(jobs[1].follows);
  CHECK(jobs[1].tasks == 2);
  CHECK(jobs[1].runs_for == 3s + 1024s / 8);
  CHECK(jobs[2].arrives == 11s);
  CHECK(jobs[2].replicas == 0);
}

TEST_CASE("an SWF job is a gang of its processors, on the machine that the header describes") {
  const auto workload = read(
      "; MaxNodes: 2\n; MaxProcs: 8\n"
      "1 10 5 60  4 -1 -1  3 90 2048 1  7  2 -1  1 -1 -1 -1\n"
      "2 20 0 -1  1 -1 -1  1 90   -1 5  7  2 -1  1 -1 -1 -1\n"
      "3 30 0 15 -1 -1 -1  1 -1   -1 1 -1 -1 -1 -1 -1 -1 -1\n");
  REQUIRE(workload.nodes.size() == 2);
  CHECK(workload.nodes[1].cpus == 4);
  REQUIRE(workload.jobs.size() == 2);
  const auto& job = workload.jobs[0];
  CHECK((job.gang && job.tasks == 4));
  CHECK(job.runs_for == 60s);
  CHECK(job.time_limit == 90s);
  CHECK(job.memory_mb == 2);
  CHECK(Strings{job.user, job.group, job.category} == Strings{"user7", "group2", "queue1"});
  CHECK_FALSE(workload.jobs[1].gang);
  CHECK_THAT(workload.warnings.at(0), Contains("1 job(s) of tasks are left out"));
}

TEST_CASE("a row of nodes may stand for many") {
  Strings warnings;
  const auto nodes = read_nodes(
      {"sn,count,rack,cpu_milli,memory_mib,gpu,modle\na,2,r1,4000,1024,8,T4\nb,,,500,64\n",
       "nodes"},
      warnings);
  REQUIRE(nodes.size() == 3);
  CHECK(nodes[1].name == "a-2");
  CHECK(nodes[1].gpus == 8);
  CHECK(nodes[2].name == "b");
  CHECK(nodes[2].cpus == 0.5);
  CHECK_THAT(warnings.at(0), Contains("'modle'"));
}

TEST_CASE("a list of nodes is bounded, and names each once") {
  const std::string header = "sn,cpu_milli,memory_mib,count\n";
  CHECK_THROWS_WITH(nodes_in(header), Contains("lists no node"));
  CHECK_THROWS_WITH(nodes_in(header + "a,1,1\na,1,1"), Contains("already a node 'a'"));
  CHECK_THROWS_WITH(nodes_in(header + "a,1,1\nb,1,1,100000"), Contains("at most 100000 nodes"));
}

}  // namespace
}  // namespace heddle::workload
