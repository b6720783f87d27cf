#include "actors/queue/allocate/bitstreams.hpp"

#include "actors/queue/allocate/fit.hpp"

namespace heddle {

bool loaded_board_is_free_elsewhere(const Ledger& ledger, const NodeBook& offered,
                                    const Resource& size, const Constraints& constraints) {
  const auto& wishes = constraints.devices;
  if (wishes.bitstream.empty()) return false;

  const auto is_loaded = [&](const NodeBook& node) {
    const auto boards = std::ranges::count_if(node.devices.slots(), [&](const auto& slot) {
      return slot.report.bitstream == wishes.bitstream && slot.available() == whole_device;
    });
    return boards * ledger.kinds().unit(lane::fpga) >= size[lane::fpga];
  };
  const auto would_take_it = [&](const NodeBook& node) {
    return is_loaded(node) && node.takes_offers() && !node.reservation &&
           node.partition == offered.partition && !excluded(ledger, node, size, constraints) &&
           Room::open(ledger, node).fits(size, wishes);
  };
  return !is_loaded(offered) && std::ranges::any_of(ledger.nodes(), would_take_it);
}

}  // namespace heddle
