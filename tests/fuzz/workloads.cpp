// What `heddle simulate` reads.
#include <algorithm>

#include "runtime/sim/workload/formats/read.hpp"
#include "tests/fuzz/target.hpp"

namespace heddle::fuzz {
namespace {

using workload::Job;

void read_jobs(std::string_view input, bool timed) {
  const auto jobs = workload::read_workload({input, "tasks"}, {.timed = timed}).jobs;
  expect(!jobs.front().follows && jobs.front().arrives.count() == 0, "the first job comes at once");
  expect(std::ranges::is_sorted(jobs, {}, &Job::arrives), "jobs are in order of arrival");
  for (const auto& job : jobs) {
    expect(job.tasks > 0 && job.tasks <= limits::tasks_per_job, "a job's size is within the limit");
    expect(!job.runs_for || job.runs_for->count() >= 0, "no task ends before it begins");
  }
}

void read_workload(std::string_view input) {
  read_jobs(input, false);
  read_jobs(input, true);
}

void read_node_list(std::string_view input) {
  std::vector<std::string> warnings;
  for (const auto& node : workload::read_nodes({input, "nodes"}, warnings))
    expect(node.cpus > 0 && node.memory_mb > 0 && node.gpus >= 0, "a node has something to give");
}

}  // namespace

std::vector<Target> workload_targets() {
  return {{"workload",
           read_workload,
           {"name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time\n"
            "\"a,b\",1500,2048,1,460,T4|A10,30,40\nc,8000,0,2,1000,,10,15\n",
            "job0\t49\t49\t740773000\t2339561\t627471\njob1\t101\t52\t0\t0\t42\n",
            "; MaxNodes: 2\n; MaxProcs: 8\n1 10 5 60 4 -1 -1 3 90 2048 1 7 2 -1 1 -1 -1 -1\n"
            "2 20 0 -1 1 -1 -1 1 90 -1 5 7 2 -1 1 -1 -1 -1\n"}},
          {"node-list",
           read_node_list,
           {source_file("examples/simulate/nodes.csv"),
            "Nodes\r\nsn;cpu_milli;memory_mib;gpu;model\r\na;64000;262144;2;P100\r\n"}}};
}

}  // namespace heddle::fuzz
