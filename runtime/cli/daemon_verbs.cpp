#include <array>

#include "runtime/cli/node_options.hpp"
#include "runtime/cli/verbs.hpp"

namespace heddle::cli {

int verbs::up(const Invocation& invocation) {
  ManagerOptions options;
  NodeOptions node;
  const auto state = text_option(
      "state", "DIR", "The cluster's own folder (default: where clients look)", options.state);
  invocation.parse_groups(
      std::array{OptionGroup{"Options", {state, log_format_option(options.log_format)}},
                 manager_flags(options), web_flags(options.web), gateway_flags(options.yarn),
                 node_flags(node)});
  node.advertise = options.advertise;
  run_up(options, node);
  return 0;
}

int verbs::manager(const Invocation& invocation) {
  ManagerOptions options;
  const auto state =
      text_option("state", "DIR", "The manager's own folder (required)", options.state);
  invocation.parse_groups(
      std::array{OptionGroup{"Options", {state, log_format_option(options.log_format)}},
                 manager_flags(options), web_flags(options.web), gateway_flags(options.yarn)});
  if (options.state.empty()) throw invocation.misuse("--state DIR is missing");
  run_manager(options);
  return 0;
}

int verbs::agent(const Invocation& invocation) {
  AgentOptions options;
  const auto cluster =
      text_option("cluster", "FILE", "The manager's agent.cluster (required)", options.cluster);
  const auto state =
      text_option("state", "DIR", "The agent's own folder (required)", options.state);
  const auto advertise =
      text_option("advertise", "HOST", "Where others reach this node's tasks (default: its name)",
                  options.node.advertise);
  invocation.parse_groups(std::array{
      OptionGroup{"Options", {cluster, state, advertise, log_format_option(options.log_format)}},
      node_flags(options.node)});
  if (options.cluster.empty()) throw invocation.misuse("--cluster FILE is missing");
  if (options.state.empty()) throw invocation.misuse("--state DIR is missing");
  run_agent(options);
  return 0;
}

}  // namespace heddle::cli
