#include "tests/scheduler/story.hpp"

#include <algorithm>
#include <cstdlib>

namespace heddle::testing {
namespace {

template <class Row>
Row row_with(const std::vector<Row>& rows, std::string Row::* key, const std::string& value) {
  const auto found = std::ranges::find(rows, value, key);
  if (found == rows.end()) throw Error{"nothing is called " + value};
  return *found;
}

void require_nothing(const std::string& owner, const Amounts& amounts) {
  for (const auto& entry : amounts) {
    CAPTURE(owner, entry.first);
    REQUIRE(entry.second == 0);
  }
}

}  // namespace

TestCluster eager_cluster(const std::string& toml) {
  return TestCluster{{.config = {.toml = toml}, .offers_follow_events = true}};
}

TestCluster::Configuration under_yarn(const std::map<std::string, std::string>& settings) {
  auto all = settings;
  if (all.try_emplace("root.queues", "default").second) all["root.default.capacity"] = "100";
  TestCluster::Configuration config;
  for (const auto& [key, value] : all) config.yarn["yarn.scheduler.capacity." + key] = value;
  return config;
}

int number_in_environment(const char* variable, int otherwise) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? otherwise : std::stoi(value);
}

std::uint32_t running(TestCluster& cluster, JobId job) { return cluster.job(job).counts.running; }

std::string chief_reason(TestCluster& cluster, JobId job) {
  const auto reasons = cluster.why(job);
  if (reasons.empty()) return "no reason";
  return std::string{to_string(reasons.front().kind)} + ": " + reasons.front().message;
}

NodeStatus node_named(TestCluster& cluster, const std::string& name) {
  return row_with(cluster.client().nodes(), &NodeStatus::name, name);
}

QueueStatus queue_named(TestCluster& cluster, const std::string& path) {
  return row_with(cluster.client().queues(), &QueueStatus::path, path);
}

DeviceStatus device_named(TestCluster& cluster, const std::string& id) {
  return row_with(cluster.client().devices(), &DeviceStatus::id, id);
}

void require_empty_ledger(TestCluster& cluster) {
  REQUIRE(cluster.broken_invariants() == Strings{});
  auto client = cluster.client();
  for (const auto& node : client.nodes()) require_nothing(node.name, node.used);
  for (const auto& queue : client.queues()) {
    require_nothing(queue.path, queue.used);
    require_nothing(queue.path, queue.pending);
  }
  for (const auto& device : client.devices())
    require_nothing(device.node, {{device.id, device.allocated}});
}

}  // namespace heddle::testing
