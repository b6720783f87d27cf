// Scripts a cluster in virtual time: a task waits for its host, and then survives that host's
// crash and the next one's partition.

#include <iostream>

#include <heddle/test_cluster.hpp>

int main() try {
  using namespace std::chrono_literals;

  heddle::TestCluster cluster{{.seed = 7}};
  cluster.add_node("a1", {.rack = "r1", .cpus = 8, .gpus = 2});
  cluster.add_node("b1", {.rack = "r2", .cpus = 8});
  const auto job = cluster.submit({.tasks = 1, .prefer = {"a1"}});
  const auto report = [&] {
    const auto task = cluster.task(job, 0);
    std::cout << "attempt " << task.attempts << " is on " << task.node << ", with locality "
              << to_string(task.locality) << '\n';
  };

  cluster.heartbeat("b1");
  std::cout << cluster.why(job).at(0).message << '\n';
  cluster.heartbeat("a1");
  report();

  cluster.crash("a1");
  cluster.advance(6min);
  report();

  // A node that is cut off keeps its task, and takes it up again if it is back within the timeout.
  cluster.partition("b1");
  cluster.advance(1min);
  std::cout << "after a minute's partition, b1 is "
            << to_string(cluster.client().nodes().back().state) << '\n';
  cluster.heal("b1");
  cluster.advance(1min);
  report();
  for (const auto& fault : cluster.broken_invariants()) std::cout << fault << '\n';

  cluster.finish(job, 0);
  std::cout << "the job " << to_string(cluster.job(job).state) << '\n';
  return cluster.job(job).exit_code.value_or(1);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
