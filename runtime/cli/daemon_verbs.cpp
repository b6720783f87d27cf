#include <array>

#include <fmt/format.h>

#include "runtime/cli/common_options.hpp"
#include "runtime/cli/node_options.hpp"
#include "runtime/cli/table.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/json.hpp"
#include "runtime/manager/election/election.hpp"

namespace heddle::cli {
namespace {

int transfer(const Invocation& invocation, std::string_view deed,
             decltype(&export_store) EtcdCalls::* direction) {
  StorePlace place;
  const auto file = invocation
                        .parse({text_option("state", "DIR", "A lone manager's folder", place.state),
                                store_option("Or else etcd, as for 'heddle manager'", place.url)})
                        .front();
  if (place.state.empty() == place.url.empty())
    throw invocation.misuse("give either --state DIR or --store URL");
  const auto done = (invocation.backend().etcd().*direction)(place, file);
  print(fmt::format("{} {} job(s), {} node(s) and {} token(s)\n", deed, done.jobs, done.nodes,
                    done.tokens));
  for (const auto& advice : done.advice) say(advice);
  return 0;
}

int up(const Invocation& invocation) {
  ManagerOptions options;
  NodeOptions node;
  const auto state = text_option(
      "state", "DIR", "The cluster's own folder (default: where clients look)", options.state);
  invocation.parse_groups(
      std::array{OptionGroup{"Options", {state, log_format_option(options.log_format)}},
                 manager_flags(options), web_flags(options.web), gateway_flags(options.yarn),
                 node_flags(node)});
  node.advertise = options.advertise;
  invocation.backend().server().run_up(options, node);
  return 0;
}

int manager(const Invocation& invocation) {
  ManagerOptions options;
  const auto state =
      text_option("state", "DIR", "The manager's own folder (required)", options.state);
  invocation.parse_groups(
      std::array{OptionGroup{"Options", {state, log_format_option(options.log_format)}},
                 manager_flags(options), web_flags(options.web), gateway_flags(options.yarn)});
  if (options.state.empty()) throw invocation.misuse("--state DIR is missing");
  const auto& backend = invocation.backend();
  (options.store.empty() ? backend.server().run_manager : backend.etcd().run_manager)(options);
  return 0;
}

int agent(const Invocation& invocation) {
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
  invocation.backend().server().run_agent(options);
  return 0;
}

int export_to_file(const Invocation& invocation) {
  return transfer(invocation, "Exported", &EtcdCalls::export_store);
}

int import_from_file(const Invocation& invocation) {
  return transfer(invocation, "Imported", &EtcdCalls::import_store);
}

int store_status(const Invocation& invocation) {
  std::string url;
  Format format;
  invocation.parse(
      {store_option("etcd, as for 'heddle manager' (required)", url), format.option()});
  if (url.empty()) throw invocation.misuse("--store URL is missing");

  const auto roster = invocation.backend().etcd().read_roster(url);
  Table table{{"MANAGER", "LEADS", "WEB", "YARN"}};
  auto list = json::Json::array();
  for (const auto& each : roster.managers) {
    const bool leads = each == roster.leader;
    table.add({each.address, leads ? fmt::format("in epoch {}", roster.epoch) : "no", each.web,
               each.yarn});
    list.push_back(
        {{"address", each.address}, {"leads", leads}, {"web", each.web}, {"yarn", each.yarn}});
  }
  print(format.json ? json::line(list) : table.render(Palette::of_stdout()));
  return 0;
}

}  // namespace

std::vector<Verb> daemon_verbs() {
  return {
      {{"up", "", "Run a manager and an agent that later commands find",
        "heddle up\n"
        "heddle up --config heddle.toml --simulate gpu=4",
        "It stays in the foreground. Ctrl-C ends all tasks; TERM leaves them running."},
       up},
      {{"manager", "", "Run a cluster's manager",
        "heddle manager --state /var/lib/heddle --listen 0.0.0.0:7070",
        "It writes admin.cluster and agent.cluster into its state folder. Copy the\n"
        "second to each node. HUP reloads; TERM stops it, and leaves tasks running."},
       manager},
      {{"agent", "", "Offer this machine to a cluster",
        "heddle agent --state /var/lib/heddle-agent --cluster agent.cluster --rack r1",
        "As root, it runs each task as its submitter. TERM leaves tasks running."},
       agent},
  };
}

std::vector<Verb> store_verbs() {
  return {
      {{"store export", "FILE", "Copy a cluster's store into a file",
        "heddle store export --state /var/lib/heddle backup.heddle\n"
        "heddle store export --store etcd://10.0.0.1:2379 backup.heddle",
        "The file has the cluster's key and its first tokens, so keep it private."},
       export_to_file},
      {{"store import", "FILE", "Make a store from such a file",
        "heddle store import --store etcd://10.0.0.1:2379 backup.heddle\n"
        "heddle store import --state /var/lib/heddle backup.heddle",
        "Stop the managers of the old store first. Tasks run on meanwhile."},
       import_from_file},
      {{"store status", "", "List the managers that share etcd, and say which leads",
        "heddle store status --store etcd://10.0.0.1:2379"},
       store_status},
  };
}

}  // namespace heddle::cli
