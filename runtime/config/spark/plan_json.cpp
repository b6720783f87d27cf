#include <array>

#include <nlohmann/json.hpp>

#include "runtime/config/spark/plan.hpp"

namespace heddle::spark {
namespace {

using Json = nlohmann::json;

std::string line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json encode(const Container& container) {
  return {{"memory_mb", container.memory_mb},
          {"vcores", container.vcores},
          {"resources", container.resources}};
}

std::string_view name_of(Fault fault) {
  constexpr std::array names{"conflict", "old-count", "missing-amount", "task-exceeds-executor",
                             "bad-value"};
  return names.at(static_cast<std::size_t>(fault));
}

}  // namespace

std::string to_json_line(const Plan& plan) {
  auto keys = Json::array();
  for (const auto& warning : plan.warnings) keys.push_back(warning.key);
  return line({{"executor", encode(plan.executor)},
               {plan.master_role, encode(plan.master)},
               {"executors", plan.executors},
               {"tasks_per_executor", plan.tasks_per_executor},
               {"warn", std::move(keys)}});
}

std::string to_json_line(const Refusal& refusal) {
  return line(
      {{"error", name_of(refusal.fault())}, {"keys", refusal.keys()}, {"message", refusal.what()}});
}

}  // namespace heddle::spark
