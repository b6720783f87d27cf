// A service that shares its own threads between two kinds of work. Heddle's actors run in the
// service's actor system and say what may run; there is no daemon.

#include <iostream>

#include <caf/all.hpp>
#include <heddle/scheduler.hpp>

namespace {

using namespace heddle::embedded;

constexpr const char* queues = R"(
[queues.search]
capacity = "75%"

[queues.index]
capacity = "25%"
maximum = "50%"
)";

constexpr std::uint32_t shards = 20;
constexpr std::uint64_t numbers_in_shard = 5000;

std::uint64_t count_primes(std::uint64_t from, std::uint64_t to) {
  std::uint64_t primes = 0;
  for (auto number = std::max<std::uint64_t>(from, 2); number < to; ++number) {
    std::uint64_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) ++primes;
  }
  return primes;
}

/// Does one shard's work under its grant.
void worker(caf::event_based_actor* self, const Scheduler::Handle& scheduler, const Grant& grant,
            const caf::actor& boss) {
  const auto from = grant.index * numbers_in_shard;
  self->send(boss, count_primes(from, from + numbers_in_shard));
  self->send(scheduler, Release{grant.id});
}

struct Tally {
  std::uint32_t shards = 0;
  std::uint64_t primes = 0;
};

/// Asks for a CPU for each shard, and starts a worker as each is granted.
caf::behavior boss(caf::stateful_actor<Tally>* self, const Scheduler::Handle& scheduler,
                   const std::string& queue) {
  self->send(scheduler, Ask{.count = shards, .cpus = 1, .queue = queue});
  return {
      [=](const Grant& grant) {
        self->spawn(worker, scheduler, grant, caf::actor_cast<caf::actor>(self));
      },
      [=](std::uint64_t primes) {
        self->state.primes += primes;
        if (++self->state.shards < shards) return;
        std::cout << queue + " found " + std::to_string(self->state.primes) + " primes\n";
        self->quit();
      },
      [=](const Refused& refused) {
        std::cerr << refused.message + '\n';
        self->quit();
      },
  };
}

}  // namespace

int main() try {
  caf::actor_system_config config;
  caf::actor_system system{config};

  Scheduler scheduler{system, {.toml = queues}};
  scheduler.add_node("threads", {.cpus = 4});

  const caf::scoped_actor self{system};
  self->wait_for(system.spawn(boss, scheduler.handle(), "search"),
                 system.spawn(boss, scheduler.handle(), "index"));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
