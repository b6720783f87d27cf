#include "actors/queue/allocate/headroom.hpp"

namespace heddle {

Resource Headroom::tighter(const Resource& a, const Resource& b) const {
  return ledger_->follows_yarn() ? ledger_->calculator().lesser(a, b) : min_each(a, b);
}

Resource Headroom::own_maximum(QueueId queue) const {
  auto maximum = share(queue).maximum;
  if (ledger_->follows_yarn()) return maximum;
  // Reservations can take a queue's use past the total, which must not close it to other work.
  for (Lane lane = 0; lane < lane::end; ++lane) {
    if (maximum[lane] >= total()[lane]) maximum[lane] = Resource::unlimited;
  }
  return maximum;
}

Resource Headroom::ceiling(QueueId queue) const {
  return ignores_maxima() ? total() : own_maximum(queue);
}

Resource Headroom::root_limit() const {
  if (!ledger_->follows_yarn()) return Resource::filled(Resource::unlimited);
  return borrowing_ ? ledger_->partitions()[unlabelled].total() : total();
}

Resource Headroom::child_limit(QueueId child, const Resource& parent_limit,
                               const Resource& withheld) const {
  const auto parent = ledger_->queues()[child].parent;
  return ledger_->calculator().down(tighter(parent_limit, own_maximum(parent)) - withheld -
                                    share(parent).used + share(child).used);
}

Resource Headroom::limit_of(QueueId queue) const {
  if (queue == root_queue) return root_limit();
  return child_limit(queue, limit_of(ledger_->queues()[queue].parent), {});
}

Headroom::Gate Headroom::gate(QueueId queue, const Resource& limit) const {
  const auto own = ignores_maxima() ? total() : tighter(own_maximum(queue), limit);
  return {.limit = own, .used = share(queue).used, .headroom = own - share(queue).used};
}

bool Headroom::passes(const Gate& gate, const Resource& reserved) const {
  const auto& calculator = ledger_->calculator();
  if (!ledger_->follows_yarn() || calculator.less(gate.used, gate.limit)) return true;
  return ledger_->config().reservations_keep_looking && calculator.less({}, reserved) &&
         calculator.less(gate.used - reserved, gate.limit);
}

bool Headroom::parent_passes(QueueId parent, const Resource& limit) const {
  // YARN's parents count neither devices nor what is reserved on labelled nodes.
  const auto& below = ledger_->share(parent, unlabelled).reserved;
  return passes(gate(parent, limit), Resource{{below[lane::memory], below[lane::cpus]}});
}

bool Headroom::fits(const Resource& size, const Resource& headroom) const {
  const auto& calculator = ledger_->calculator();
  if (ledger_->follows_yarn()) return calculator.fits(size, headroom);
  return !calculator.any_positive(shortfall(size, headroom));
}

Resource Headroom::withholds(const Resource& size, const Resource& headroom) const {
  if (ledger_->follows_yarn()) return ledger_->calculator().greater(headroom, {});
  Resource kept;
  for (Lane lane = 0; lane < lane::end; ++lane) {
    if (size[lane] > headroom[lane]) kept[lane] = std::max<std::int64_t>(headroom[lane], 0);
  }
  return kept;
}

bool Headroom::admits(QueueId leaf, const Resource& size, const Resource& traded) const {
  bool admitted = true;
  ledger_->queues().climb(leaf, [&](QueueId queue) {
    admitted = admitted && fits(size, ceiling(queue) - share(queue).used + traded);
  });
  return admitted;
}

bool Headroom::could_admit(QueueId leaf, const Resource& size) const {
  return fits(size, ceiling(leaf)) &&
         (leaf == root_queue || could_admit(ledger_->queues()[leaf].parent, size));
}

}  // namespace heddle
