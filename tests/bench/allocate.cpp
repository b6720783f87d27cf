#include "tests/bench/allocate.hpp"

#include <ctime>

#include <caf/send.hpp>

#include "actors/node/node_actor.hpp"
#include "actors/queue/queue_actor.hpp"
#include "protocol/model/assert.hpp"
#include "runtime/manager/actors.hpp"
#include "runtime/sim/replay/outside.hpp"

namespace heddle::bench {
namespace {

constexpr int priority = 1;
constexpr std::uint32_t hosts_per_container = 3;
constexpr std::uint32_t longest_life = 5;  // In ticks.

class SplitMix64 {
 public:
  std::uint32_t draw(std::uint32_t bound) {
    auto z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return static_cast<std::uint32_t>((z ^ (z >> 31)) % bound);
  }

 private:
  std::uint64_t state_ = 1;
};

struct Fnv1a {
  void add(std::uint32_t word) {
    for (int shift = 0; shift < 32; shift += 8) {
      value = (value ^ ((word >> shift) & 0xFF)) * 0x100000001B3;
    }
  }

  std::uint64_t value = 0xCBF29CE484222325;
};

class Driver {
 public:
  explicit Driver(const Workload& workload)
      : workload_{workload},
        actors_{spawn_queues(loop_.actors(), workload.config(),
                             {.offers_follow_events = workload.as_deployed, .rounds = false})},
        owner_{loop_, actors_, std::bind_front(&Driver::hear, this)},
        left_(workload.applications),
        due_(workload.ticks + longest_life) {
    for (NodeId id = 0; id < workload.nodes; ++id) {
      nodes_.push_back(spawn_node(loop_.actors(), actors_.root, id, std::nullopt));
      caf::anon_send(nodes_.back(), msg::Connect{.join = {workload.node(id)},
                                                 .answer = [](const std::string& refusal) {
                                                   HEDDLE_ASSERT(refusal.empty());
                                                 }});
    }
    loop_.settle();
    for (std::uint32_t index = 0; index < workload.applications; ++index) {
      apps_.push_back(owner_.submit(workload.submission(index)).app);
    }
  }
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver() { caf::anon_send_exit(actors_.root, caf::exit_reason::user_shutdown); }

  Result run() {
    std::clock_t start = 0;
    for (std::uint32_t tick = 0; tick < workload_.ticks; ++tick) {
      if (tick == workload_.untimed_ticks) {
        start = std::clock();
        allocations_ = 0;
      }
      owner_.release(std::move(due_[tick]));
      for (std::uint32_t index = 0; index < workload_.applications; ++index) {
        if (left_[index] == 0) ask_for_batch(index);
      }
      for (const auto& node : nodes_) caf::anon_send(node, msg::Heartbeat{});
      loop_.settle();
      account_for_grants(tick);
    }
    return {allocations_, checksum_.value,
            static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC};
  }

 private:
  struct Granted {
    GrantId id;
    std::uint32_t application = 0;
    std::uint32_t number = 0;
    Locality level = Locality::any;
  };

  void hear(AppId app, const std::vector<Event>& events) {
    for (const auto& event : events) {
      if (const auto* const grant = std::get_if<Grant>(&event)) {
        const auto application = static_cast<std::uint32_t>(app - apps_.front());
        granted_.push_back({grant->id, application, grant->number, grant->level});
      }
    }
  }

  void ask_for_batch(std::uint32_t index) {
    left_[index] = workload_.smallest_batch +
                   random_.draw(workload_.largest_batch - workload_.smallest_batch + 1);
    Ask ask{priority, workload_.container(index)};
    if (workload_.prefers_hosts) {
      owner_.ask(apps_[index], {{priority, ask.size, {{std::string{anywhere}, 0}}}});
      ask.counts = draw_preferences(left_[index]);
    }
    ask.counts.push_back({std::string{anywhere}, static_cast<std::int32_t>(left_[index])});
    owner_.ask(apps_[index], {std::move(ask)});
  }

  std::vector<Ask::Count> draw_preferences(std::uint32_t containers) {
    std::vector<NodeId> drawn(std::size_t{hosts_per_container} * containers);
    std::ranges::generate(drawn, [&] { return random_.draw(workload_.nodes); });
    std::ranges::sort(drawn);
    std::vector<Ask::Count> counts;
    const auto count_runs = [&](std::uint32_t nodes_each, auto name_of) {
      for (std::size_t at = 0; at < drawn.size(); ++at) {
        if (at == 0 || drawn[at] / nodes_each != drawn[at - 1] / nodes_each)
          counts.push_back({name_of(drawn[at])});
        ++counts.back().count;
      }
    };
    count_runs(1, Workload::host_of);
    count_runs(Workload::nodes_per_rack, Workload::rack_of);
    return counts;
  }

  void account_for_grants(std::uint32_t tick) {
    std::ranges::sort(granted_, {}, [](const Granted& grant) { return grant.id.serial; });
    for (const auto& [id, application, number, level] : granted_) {
      --left_[application];
      due_[tick + 1 + random_.draw(longest_life)].push_back(id);
      for (const auto word :
           {tick, id.node, application, number, static_cast<std::uint32_t>(level)})
        checksum_.add(word);
    }
    allocations_ += granted_.size();
    granted_.clear();
  }

  Workload workload_;
  VirtualLoop loop_{std::nullopt};
  manager::Actors actors_;
  std::vector<AppId> apps_;
  std::vector<Granted> granted_;
  OutsideOwner owner_;

  std::vector<NodeHandle> nodes_;
  std::vector<std::uint32_t> left_;
  std::vector<std::vector<GrantId>> due_;  ///< By tick.
  SplitMix64 random_;
  Fnv1a checksum_;
  std::uint64_t allocations_ = 0;
};

}  // namespace

Result allocate(const Workload& workload) { return Driver{workload}.run(); }

}  // namespace heddle::bench
