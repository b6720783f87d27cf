// A framework that takes offers, as Spark does on Mesos. It opts in to GPUs and caps its own use of
// them, like spark.mesos.gpus.max: past the cap it declines any offer that has one.

#include <iostream>

#include <caf/all.hpp>
#include <heddle/scheduler.hpp>

namespace {

using namespace heddle::embedded;

constexpr std::size_t gpus_wanted = 3;
constexpr std::size_t plain_executors_wanted = 2;

struct Holdings {
  std::size_t gpus = 0;
  std::size_t plain_executors = 0;
  std::map<GrantId, std::size_t> accepted;  ///< With the GPUs of each.
  std::size_t running = 0;

  bool wants(const Grant& offer) const {
    return offer.devices.empty() ? plain_executors < plain_executors_wanted
                                 : gpus + offer.devices.size() <= gpus_wanted;
  }

  void add(const Grant& offer) {
    accepted[offer.id] = offer.devices.size();
    gpus += offer.devices.size();
    if (offer.devices.empty()) ++plain_executors;
  }

  /// An offer may be rescinded while its acceptance is on the way.
  void drop(GrantId offer) {
    const auto entry = accepted.extract(offer);
    if (!entry) return;
    gpus -= entry.mapped();
    if (entry.mapped() == 0) --plain_executors;
  }
};

caf::behavior framework(caf::stateful_actor<Holdings>* self, const Scheduler::Handle& scheduler) {
  self->send(scheduler, Subscribe{.cpus = 2, .memory_mb = 4096, .gpus = 1});
  return {
      [=](const Offer& offer) {
        if (!self->state.wants(offer.grant)) return self->send(scheduler, Decline{offer.grant.id});
        self->state.add(offer.grant);
        self->send(scheduler, Accept{offer.grant.id});
      },
      [=](const Rescinded& rescinded) { self->state.drop(rescinded.offer); },
      [=](const Grant& grant) {
        std::cout << "an executor on " << grant.node
                  << ", with CUDA_VISIBLE_DEVICES=" << grant.env.at("CUDA_VISIBLE_DEVICES") << '\n';
        if (++self->state.running < gpus_wanted + plain_executors_wanted) return;
        std::cout << self->state.running << " executors hold " << self->state.gpus
                  << " of the 8 GPUs\n";
        self->quit();  // Which releases them all.
      },
      [=](const Refused& refused) {
        std::cerr << refused.message << '\n';
        self->quit();
      },
  };
}

}  // namespace

int main() try {
  caf::actor_system_config config;
  caf::actor_system system{config};

  Scheduler scheduler{system};
  scheduler.add_node("a1", {.cpus = 16, .gpus = 4});
  scheduler.add_node("a2", {.cpus = 16, .gpus = 4});

  const caf::scoped_actor self{system};
  self->wait_for(system.spawn(framework, scheduler.handle()));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
