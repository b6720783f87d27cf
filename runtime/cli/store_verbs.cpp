#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/cli/common_options.hpp"
#include "runtime/cli/node_options.hpp"
#include "runtime/cli/table.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/json.hpp"
#include "runtime/daemon/store_transfer.hpp"
#include "runtime/manager/election/election.hpp"

namespace heddle::cli {
namespace {

int transfer(const Invocation& invocation, std::string_view deed, auto carry_out) {
  StorePlace place;
  const auto file = invocation
                        .parse({text_option("state", "DIR", "A lone manager's folder", place.state),
                                store_option("Or else etcd, as for 'heddle manager'", place.url)})
                        .front();
  if (place.state.empty() == place.url.empty())
    throw invocation.misuse("give either --state DIR or --store URL");
  const Transferred done = carry_out(place, file);
  print(fmt::format("{} {} job(s), {} node(s) and {} token(s)\n", deed, done.jobs, done.nodes,
                    done.tokens));
  for (const auto& advice : done.advice) say(advice);
  return 0;
}

}  // namespace

int verbs::export_store(const Invocation& invocation) {
  return transfer(invocation, "Exported", heddle::export_store);
}

int verbs::import_store(const Invocation& invocation) {
  return transfer(invocation, "Imported", [](const StorePlace& place, const std::string& file) {
    return heddle::import_store(file, place);
  });
}

int verbs::store_status(const Invocation& invocation) {
  std::string url;
  Format format;
  invocation.parse(
      {store_option("etcd, as for 'heddle manager' (required)", url), format.option()});
  if (url.empty()) throw invocation.misuse("--store URL is missing");

  const auto target = etcd::parse_target(url);
  const auto roster = etcd::Election{target, {}}.observe();
  if (roster.realm.empty())
    throw Error{fmt::format("etcd has no cluster under {}", quote(target.prefix))};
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

}  // namespace heddle::cli
