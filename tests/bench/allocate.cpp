#include "tests/bench/allocate.hpp"

#include <ctime>

#include "runtime/sim/local_cluster.hpp"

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

class Masters {
 public:
  explicit Masters(const Workload& workload)
      : workload_{workload},
        cluster_{workload.config(),
                 {.offers_follow_events = workload.as_deployed, .rounds = false},
                 {.on_news = std::bind_front(&Masters::hear, this)}},
        left_(workload.applications),
        grant_counts_(workload.applications),
        due_(workload.ticks + longest_life) {
    std::vector<wire::NodeSpec> nodes;
    nodes.reserve(workload.nodes);
    for (NodeId id = 0; id < workload.nodes; ++id) nodes.push_back(workload.node(id));
    cluster_.add_nodes(nodes);
    for (const auto& node : nodes) agents_.push_back(&cluster_.agent(node.name));
    for (std::uint32_t index = 0; index < workload.applications; ++index)
      apps_.push_back(cluster_.submit_application(workload.submission(index)).id);
  }

  Figures run() {
    std::clock_t start = 0;
    for (std::uint32_t tick = 0; tick < workload_.ticks; ++tick) {
      if (tick == workload_.untimed_ticks) {
        start = std::clock();
        allocations_ = 0;
      }
      for (auto& [app, tasks] : std::exchange(due_[tick], {})) {
        // One after another, since the order of releases decides ties between queues.
        cluster_.supervisor().call(app, {}, Allocate{.releases = std::move(tasks)});
        cluster_.loop().settle();
      }
      for (std::uint32_t index = 0; index < workload_.applications; ++index) {
        if (left_[index] == 0) ask_for_batch(index);
      }
      for (const auto* agent : agents_) agent->heartbeat();
      cluster_.loop().settle();
      account_for_grants(tick);
    }
    return {allocations_, checksum_.value,
            static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC};
  }

 private:
  struct Due {
    AppId app = 0;
    std::vector<std::uint32_t> tasks;
  };

  struct Granted {
    GrantId id;
    std::uint32_t application = 0;
    std::uint32_t number = 0;
    Locality level = Locality::any;
    std::uint32_t task = 0;
  };

  void hear(const msg::News& news) {
    for (const auto& event : news.events) {
      if (const auto* const grant = std::get_if<Grant>(&event)) {
        const auto application = static_cast<std::uint32_t>(news.app - apps_.front());
        granted_.push_back(
            {grant->id, application, grant->number, grant->level, grant_counts_[application]++});
      }
    }
  }

  void ask_for_batch(std::uint32_t index) {
    left_[index] = workload_.smallest_batch +
                   random_.draw(workload_.largest_batch - workload_.smallest_batch + 1);
    Ask ask{priority, workload_.container(index)};
    if (workload_.prefers_hosts) {
      cluster_.call(apps_[index],
                    Allocate{{.asks = {{priority, ask.size, {{std::string{anywhere}, 0}}}}}});
      ask.counts = draw_preferences(left_[index]);
    }
    ask.counts.push_back({std::string{anywhere}, static_cast<std::int32_t>(left_[index])});
    Allocate heartbeat;
    heartbeat.demand.asks.push_back(std::move(ask));
    cluster_.call(apps_[index], std::move(heartbeat));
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
    for (const auto& [id, application, number, level, task] : granted_) {
      --left_[application];
      auto& due = due_[tick + 1 + random_.draw(longest_life)];
      if (due.empty() || due.back().app != apps_[application]) due.push_back({apps_[application]});
      due.back().tasks.push_back(task);
      for (const auto word :
           {tick, id.node, application, number, static_cast<std::uint32_t>(level)})
        checksum_.add(word);
    }
    allocations_ += granted_.size();
    granted_.clear();
  }

  Workload workload_;
  std::vector<AppId> apps_;
  std::vector<Granted> granted_;
  LocalCluster cluster_;

  std::vector<LocalAgent*> agents_;
  std::vector<std::uint32_t> left_;
  std::vector<std::uint32_t> grant_counts_;
  std::vector<std::vector<Due>> due_;  ///< By tick, in the order of their grants.
  SplitMix64 random_;
  Fnv1a checksum_;
  std::uint64_t allocations_ = 0;
};

}  // namespace

Figures allocate(const Workload& workload) { return Masters{workload}.run(); }

}  // namespace heddle::bench
