#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "protocol/model/text.hpp"
#include "runtime/cli/common_options.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/gateways/yarn/client_config.hpp"

namespace heddle::cli {
namespace {

template <class Row>
int list(const Invocation& invocation, std::vector<Row> (Client::*rows)()) {
  ClusterChoice cluster;
  Format format;
  invocation.parse({cluster.option(), format.option()});
  format.print((cluster.connect().*rows)());
  return 0;
}

int act_on_node(const Invocation& invocation, void (Client::*act)(const std::string&)) {
  ClusterChoice cluster;
  const auto operands = invocation.parse({cluster.option()});
  (cluster.connect().*act)(operands.front());
  return 0;
}

void await_empty(Client& client, const std::string& name) {
  using namespace std::chrono_literals;
  Console console;
  for (auto pause = 20ms;; pause = std::min(pause * 2, 1000ms)) {
    const auto nodes = client.nodes();
    const auto node = std::ranges::find(nodes, name, &NodeStatus::name);
    if (node == nodes.end()) return;  // Forgotten, and its tasks with it.
    if (node->state == NodeState::ready) {
      throw Error{fmt::format("node {} was resumed while it drained; drain it again", quote(name))};
    }
    if (node->tasks == 0) return;
    console.show_progress(fmt::format("tasks left on {}: {}", printable(name), node->tasks));
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

int verbs::nodes(const Invocation& invocation) { return list(invocation, &Client::nodes); }
int verbs::queues(const Invocation& invocation) { return list(invocation, &Client::queues); }
int verbs::devices(const Invocation& invocation) { return list(invocation, &Client::devices); }

int verbs::drain(const Invocation& invocation) {
  ClusterChoice cluster;
  bool until_empty = false;
  std::string reason;
  const auto operands = invocation.parse(
      {cluster.option(), switch_option("wait", "Return once the node has no tasks", until_empty),
       text_option("reason", "TEXT", "A note that 'heddle nodes' shows", reason)});
  auto client = cluster.connect();
  client.drain(operands.front(), reason);
  if (until_empty) await_empty(client, operands.front());
  return 0;
}

int verbs::resume(const Invocation& invocation) { return act_on_node(invocation, &Client::resume); }
int verbs::forget(const Invocation& invocation) { return act_on_node(invocation, &Client::forget); }

int verbs::reload(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  invocation.parse({cluster.option(), format.option()});
  const auto warnings = cluster.connect().reload();
  if (format.json) {
    print(warnings_as_json(warnings));
  } else {
    for (const auto& warning : warnings) warn(warning);
  }
  return 0;
}

int verbs::yarn_conf(const Invocation& invocation) {
  ClusterChoice cluster;
  const auto folder = invocation.parse({cluster.option()}).front();
  if (folder.empty()) throw invocation.misuse("DIR is empty");
  auto client = cluster.connect();
  const auto address = client.yarn_address();
  if (address.empty())
    throw Error{"the YARN gateway is off; start the manager with --yarn 127.0.0.1:8032"};
  for (const auto& note : yarn::write_client_config(folder, address, client.nodes())) say(note);
  return 0;
}

}  // namespace heddle::cli
