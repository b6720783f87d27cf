#include "actors/queue/admit/requests.hpp"

#include "actors/queue/state/capacities.hpp"
#include "protocol/model/causes.hpp"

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

Request validate_ask(const Ledger& ledger, QueueId leaf, Ask ask) {
  const auto asked = ledger.kinds().book(ask.size);
  check_allocation(ledger, leaf, asked);
  auto most = ceiling(ledger);
  if (!shortfall(asked, most).is_zero()) most = ceiling_once_all_are_back(ledger);
  const auto lack = shortfall(asked, most);
  for (Lane lane = 0; lane < ledger.kinds().size(); ++lane) {
    if (lack[lane] > 0)
      throw make_error("above_largest_node", lane_amount(ledger.kinds(), lane, asked[lane]));
  }

  Request request{.priority = ask.priority, .size = min_each(normalise(ledger, asked), most)};
  for (const auto& [place, count, relax_locality] : ask.counts) {
    if (count < 0) throw make_error("negative_count", place);
    if (place == anywhere) {
      const auto& label = ask.label ? *ask.label : ledger.queues()[leaf].config->default_label;
      request.partition = partition_for(ledger, leaf, label);
      if (!ledger.partitions()[request.partition].known) throw make_error("no_such_label", label);
    } else if (ask.label && !ask.label->empty()) {
      throw make_error("label_with_place", place);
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
    throw make_error("above_maximum_allocation", lane_amount(kinds, lane, asked[lane]),
                     queue.path(), lane_amount(kinds, lane, queue.maximum_allocation[lane]));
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
  if (!label.empty() && !ledger.config().labels_enabled)
    throw make_error("labels_off", label, std::nullopt);
  if (!may_use_label(queue, label)) throw make_error("label_not_allowed", queue.path, label);
  const auto partition = ledger.find_partition(label);
  if (!partition) throw make_error("label_on_no_node", label);
  return *partition;
}

}  // namespace heddle
