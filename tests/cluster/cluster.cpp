#include "tests/cluster/cluster.hpp"

namespace heddle::testing {

Process& Cluster::start_manager(const std::string& options) {
  auto& manager = start("manager --state manager " + options);
  REQUIRE(manager.says("listening on "));
  set_variable("HEDDLE_CLUSTER", path("manager/admin.cluster"));
  return manager;
}

Process& Cluster::start_agent(const std::string& name, const std::string& options) {
  auto& agent = launch_agent(name, options);
  REQUIRE(agent.says("joined as " + name));
  return agent;
}

Process& Cluster::launch_agent(const std::string& name, const std::string& options) {
  // Naming simulated devices, even none, keeps the machine's real ones out of the test.
  return start("agent --cluster manager/agent.cluster --cpus 2 --memory 2G --simulate gpu=0" +
               (" --state " + name) + (" --name " + name) + ' ' + options);
}

std::string Cluster::grant(const std::string& name, const std::string& options) {
  const auto created = heddle("token create " + options);
  CAPTURE(created.err);
  REQUIRE(created.code == 0);
  write(name + ".cluster", created.out);
  return " --cluster " + name + ".cluster ";
}

std::string Cluster::submit(const std::string& options, std::string_view script) {
  const auto result = heddle("submit " + options, script);
  CAPTURE(result);
  REQUIRE(result.code == 0);
  return result.out.substr(0, result.out.find('\n'));
}

bool Cluster::reaches(const std::string& job, std::string_view state) {
  return eventually([&] { return json("show " + job)["state"] == state; });
}

bool Cluster::node_becomes(const std::string& name, std::string_view state) {
  return eventually([&] { return node(name)["state"] == state; });
}

Json Cluster::json(const std::string& words) {
  const auto result = heddle(words + " --json");
  CAPTURE(words, result);
  REQUIRE(result.code == 0);
  return Json::parse(result.out);
}

Json Cluster::task(const std::string& job, std::size_t index) {
  return json("show " + job).at("tasks").at(index);
}

Json Cluster::chief_reason(const std::string& job) { return json("why " + job)["reasons"][0]; }

Json Cluster::row(const std::string& verb, const std::string& key, const std::string& value) {
  for (const auto& each : json(verb)) {
    if (each.at(key) == value) return each;
  }
  return {};
}

}  // namespace heddle::testing
