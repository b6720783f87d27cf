#include "actors/queue/allocate/bitstreams.hpp"

#include "actors/queue/allocate/fit.hpp"

namespace heddle {

bool loaded_board_is_free_elsewhere(const Ledger& ledger, const SchedulerNode& offered,
                                    const Resource& size, const Constraints& constraints) {
  const auto& wishes = constraints.devices;
  if (wishes.bitstream.empty()) return false;

  const auto is_loaded = [&](const SchedulerNode& node) {
    const auto boards = std::ranges::count_if(node.devices.all(), [&](const auto& device) {
      return device.report.bitstream == wishes.bitstream && device.available() == whole_device;
    });
    return boards * ledger.kinds().unit(lane::fpga) >= size[lane::fpga];
  };
  const auto would_take_it = [&](const SchedulerNode& node) {
    return is_loaded(node) && node.takes_offers() && !node.reservation &&
           node.partition == offered.partition && !excluded(ledger, node, size, constraints) &&
           Room::open(ledger, node).fits(size, wishes);
  };
  return !is_loaded(offered) && std::ranges::any_of(ledger.nodes(), would_take_it);
}

}  // namespace heddle
