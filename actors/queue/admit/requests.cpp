#include "actors/queue/admit/requests.hpp"

#include <fmt/format.h>

#include "actors/queue/state/capacities.hpp"
#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

Resource configured_ceiling(const Ledger& ledger) {
  return ledger.kinds().bound(ledger.config().maximum_allocation, Resource::unlimited);
}

/// The most of each kind that any container could have.
Resource ceiling(const Ledger& ledger) {
  const auto configured = configured_ceiling(ledger);
  return ledger.node_count() == 0 ? configured : min_each(configured, ledger.largest_node());
}

Resource ceiling_once_all_are_back(const Ledger& ledger) {
  Resource largest;
  for (const auto& node : ledger.nodes())
    largest = max_each(largest, node.plain + node.devices.suitable({}, ledger.kinds()));
  return min_each(configured_ceiling(ledger), largest);
}

}  // namespace

Request validate_ask(const Ledger& ledger, QueueId leaf, Ask ask, bool waits) {
  const auto asked = ledger.kinds().book(ask.size);
  check_allocation(ledger, leaf, asked);
  auto most = ceiling(ledger);
  if (waits && !shortfall(asked, most).is_zero()) most = ceiling_once_all_are_back(ledger);
  const auto lack = shortfall(asked, most);
  for (Lane lane = 0; lane < ledger.kinds().size(); ++lane) {
    if (lack[lane] > 0)
      throw Error{fmt::format("no node has {}", ledger.kinds().describe(lane, asked[lane]))};
  }

  Request request{.priority = ask.priority, .size = min_each(normalise(ledger, asked), most)};
  for (const auto& [place, count, relax_locality] : ask.counts) {
    if (count < 0) throw Error{fmt::format("the count for {} is negative", quote(place))};
    if (place == anywhere) {
      const auto& label = ask.label ? *ask.label : ledger.queues()[leaf].config->default_label;
      request.partition = partition_for(ledger, leaf, label);
      if (!ledger.partitions()[request.partition].known) {
        throw Error{fmt::format("the cluster has no label {}", quote(label))};
      }
    } else if (ask.label && !ask.label->empty()) {
      throw Error{fmt::format("a label goes with *, not with {}", quote(place))};
    }
  }
  request.counts = std::move(ask.counts);
  return request;
}

void check_allocation(const Ledger& ledger, QueueId leaf, const Resource& asked) {
  const auto& queue = ledger.queues()[leaf];
  const auto& kinds = ledger.kinds();
  for (Lane lane = 0; lane < kinds.size(); ++lane) {
    if (asked[lane] <= queue.maximum_allocation[lane]) continue;
    throw Error{fmt::format(
        "a task needs {}, but queue {} gives one at most {}; ask for less, or raise the maximum "
        "allocation",
        kinds.describe(lane, asked[lane]), queue.path(),
        kinds.describe(lane, queue.maximum_allocation[lane]))};
  }
}

Resource normalise(const Ledger& ledger, const Resource& asked) {
  const auto& calculator = ledger.calculator();
  auto size = calculator.up(max_each(asked, calculator.minimum));
  if (ledger.rules().books_one_cpu && !calculator.dominant) size[lane::cpus] = 1;
  return size;
}

PartitionId partition_for(const Ledger& ledger, QueueId leaf, std::string_view label) {
  const auto& queue = *ledger.queues()[leaf].config;
  if (!label.empty() && !ledger.config().labels_enabled) {
    throw Error{fmt::format("the job names the label {}, but {}", quote(label), labels_are_off)};
  }
  if (!may_use_label(queue, label)) {
    throw Error{fmt::format("queue {} may not use the label {}; name a queue that may", queue.path,
                            quote(label))};
  }
  const auto partition = ledger.find_partition(label);
  if (!partition) {
    throw Error{fmt::format("no node has the label {}; use --wait-for-nodes if one is coming",
                            quote(label))};
  }
  return *partition;
}

}  // namespace heddle
