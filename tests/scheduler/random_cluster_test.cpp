#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/scheduler/dice.hpp"
#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

constexpr const char* queues = R"(
  resource_kinds = ["gpu"]
  labels_enabled = true
  shared_labels = ["ssd"]
  [queues.ml]
  capacity = "60%"
  maximum = "80%"
  [queues."ml.train"]
  capacity = "70%"
  minimum_user_percent = 50
  application_order = "fair"
  [queues."ml.serve"]
  capacity = "30%"
  maximum = "50%"
  user_limit_factor = 2
  [queues.web]
  capacity = "40%"
  user_limit_factor = 1
)";

/// YARN's rules give a queue nothing on a label unless it is said.
constexpr const char* shares_of_label = R"(
  [queues.ml.partitions.ssd]
  capacity = "50%"
  [queues."ml.train".partitions.ssd]
  capacity = "50%"
  [queues."ml.serve".partitions.ssd]
  capacity = "50%"
  [queues.web.partitions.ssd]
  capacity = "50%"
)";

struct Rules {
  bool yarn = false;
  bool dominant = true;

  std::string toml(const std::string& maximum_of_web = "70%") const {
    return std::string{"rules = "} + (yarn ? "'yarn'" : "'heddle'") +
           "\ndominant = " + (dominant ? "true" : "false") + queues + "maximum = '" +
           maximum_of_web + "'" + shares_of_label;
  }
};

/// Random jobs and mishaps, checked from outside: only through what a client can see.
class RandomCluster {
 public:
  RandomCluster(std::uint64_t seed, Rules rules, std::uint64_t order)
      : rules_{rules},
        eager_{seed % 3 != 0},
        labelled_{seed % 2 == 1},
        dice_{seed},
        cluster_{{.seed = order,
                  .config = {.toml = rules.toml()},
                  .offers_follow_events = eager_,
                  .node_timeout = 20s,
                  .script = {.runs_for = 4s},
                  .record_messages = true}},
        client_{cluster_.client()} {
    for (const auto& node : nodes_) {
      cluster_.add_node(node, {.rack = node.substr(0, 1),
                               .cpus = 8,
                               .memory_mb = dice_.pick({8, 16}) * gigabyte,
                               .gpus = dice_.pick({0U, 2U, 4U}),
                               .label = labelled_ && node == "b2" ? "ssd" : ""});
      memory_mb_ += std::llround(node_named(cluster_, node).total.at("memory_mb"));
    }
  }

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      act();
      check_turns();
      REQUIRE(cluster_.broken_invariants() == Strings{});
      check_reasons();
      check_placements();
      check_limits();
      check_user_limit();
    }
  }

  void require_all_to_end() {
    for (const auto& node : nodes_) {
      restore(node);
      client_.resume(node);
    }
    cluster_.reload({.toml = rules_.toml("100%")});
    cluster_.advance(30min);
    for (const auto& job : client_.jobs()) FAIL(job.id << ": " << chief_reason(cluster_, job.id));
    require_empty_ledger(cluster_);
  }

  const Strings& messages() const { return cluster_.messages(); }

 private:
  void act() {
    const auto node = dice_.pick(nodes_);
    const auto roll = dice_.below(100);
    if (roll < 40) return submit();
    if (roll < 75) return cluster_.advance(dice_.pick({100ms, 1000ms, 3000ms}));
    if (roll < 82 && !specs_.empty()) return cluster_.cancel(dice_.pick(specs_).first);
    if (roll < 84) return client_.drain(node);
    if (roll < 88) return client_.resume(node);
    if (roll < 92) cut_off_.insert(node);
    if (roll < 90) return cluster_.crash(node);
    if (roll < 92) return cluster_.partition(node);
    if (roll < 93) cluster_.reload({.toml = rules_.toml(dice_.pick({"40%", "70%", "100%"}))});
    restore(node);
  }

  void restore(const std::string& node) {
    cut_off_.erase(node);
    cluster_.heal(node);
    cluster_.restart(node);
  }

  void submit() {
    JobSpec spec{.queue = dice_.pick({"train", "serve", "web"}),
                 .priority = dice_.below(2),
                 .command = {"task"},
                 .tasks = 1 + dice_.below(8),
                 .cpus = dice_.pick({1, 1, 2, 4}),
                 .memory_mb = dice_.pick({1, 2, 6}) * gigabyte,
                 .gpus = dice_.pick({0.0, 0.0, 1.0, 2.0, rules_.yarn ? 1 : 0.25})};
    if (dice_.one_in(3)) spec.prefer = {dice_.pick(nodes_)};
    if (dice_.one_in(6)) spec.avoid = {dice_.pick(nodes_)};
    if (dice_.one_in(8)) spec.require = {dice_.pick(nodes_), dice_.pick(nodes_)};
    if (dice_.one_in(8)) spec.max = {{"cpus", 4}};
    if (dice_.one_in(8) && !specs_.empty()) spec.after = {dice_.pick(specs_).first};
    if (labelled_ && dice_.one_in(6)) spec.label = "ssd";
    try {
      if (dice_.one_in(4)) {
        specs_.emplace(cluster_.submit(spec, Script{.runs_for = dice_.pick({1s, 7s, 20s})}), spec);
        return;
      }
      specs_.emplace(cluster_.client(dice_.pick({"ann", "bo", "cy"})).submit(spec), spec);
    } catch (const Error& refusal) {
      CHECK_THAT(refusal.what(), Contains("needs") || Contains("require") || Contains("avoid") ||
                                     Contains("label"));
    }
  }

  void check_reasons() {
    for (const auto& job : client_.jobs()) {
      CAPTURE(job.id);
      REQUIRE(job.waiting.has_value() == (job.counts.pending() > 0));
      if (job.waiting && !rules_.yarn)
        REQUIRE_THAT(job.waiting->message, !Contains("fully booked"));
    }
  }

  /// A job that is told that it only waits for its turn has had it two heartbeats later. Under
  /// YARN's rules, the refused proposals of one ahead of it can use up offer after offer.
  void check_turns() {
    if (!eager_ || rules_.yarn || !cut_off_.empty()) return;
    auto waiting = client_.jobs();
    const auto waits_for_turn = [](const JobSummary& job) {
      return job.waiting &&
             (Contains("first in line") || Contains("get offers first") || Contains("waits too"))
                 .match(job.waiting->message);
    };
    std::erase_if(waiting, std::not_fn(waits_for_turn));
    if (waiting.empty()) return;
    cluster_.advance(2s);
    for (const auto& job : waiting) {
      CAPTURE(job.id, job.waiting->message);
      REQUIRE((cluster_.job(job.id).counts.pending() != job.counts.pending() ||
               cluster_.why(job.id).front().message != job.waiting->message));
    }
  }

  /// Adds up the tasks that run, without the scheduler's ledger.
  void check_placements() {
    on_node_.clear();
    in_queue_.clear();
    web_memory_.clear();
    for (const auto& job : client_.jobs()) {
      const auto& spec = specs_.at(job.id);
      if (job.counts.running == 0) continue;
      CAPTURE(job.id);
      for (const auto before : spec.after) REQUIRE(cluster_.job(before).state == State::succeeded);
      if (!spec.max.empty())
        REQUIRE(job.counts.running * spec.cpus.value_or(1) <= spec.max.at("cpus"));
      for (std::uint32_t index = 0; index < spec.tasks; ++index) {
        if (const auto task = cluster_.task(job.id, index); task.state == State::running) {
          count(job, spec, task);
        }
      }
    }
  }

  void count(const JobSummary& job, const JobSpec& spec, const TaskStatus& task) {
    REQUIRE(std::ranges::count(spec.avoid, task.node) == 0);
    REQUIRE((spec.require.empty() || std::ranges::count(spec.require, task.node) > 0));
    REQUIRE((spec.label.empty() || task.node == "b2"));
    for (const auto& device : task.devices) {
      REQUIRE((on_node_[task.node][device] += std::min(spec.gpus, 1.0)) <= 1);
    }
    const auto add_to = [&](Amounts& sum) {
      sum["memory_mb"] += static_cast<double>(spec.memory_mb.value_or(0));
      if (!rules_.dominant) return;
      sum["cpus"] += spec.cpus.value_or(0);
      sum["gpu"] += spec.gpus;
    };
    add_to(on_node_[task.node]);
    for (auto path = job.queue; path != "root"; path.erase(path.rfind('.')))
      add_to(in_queue_[labelled_ && task.node == "b2" ? path + " on ssd" : path]);
    if (job.queue == "root.web") web_memory_[job.user].push_back(spec.memory_mb.value_or(0));
  }

  /// A user of web may start a task only while within the queue's guarantee, which is largest when
  /// all nodes are there.
  void check_user_limit() {
    if (rules_.dominant || labelled_) return;
    for (const auto& [user, tasks] : web_memory_) {
      CAPTURE(user);
      REQUIRE(std::reduce(tasks.begin(), tasks.end()) - std::ranges::max(tasks) <=
              memory_mb_ * 40 / 100 + gigabyte);
    }
  }

  void check_limits() {
    for (const auto& node : client_.nodes()) {
      CAPTURE(node.name);
      for (const auto& [kind, total] : node.total) REQUIRE(on_node_[node.name][kind] <= total);
    }
    // YARN lets a queue borrow a label past its maximum.
    if (labelled_ && rules_.yarn) return;
    const auto ssd = labelled_ ? node_named(cluster_, "b2").total : Amounts{};
    // A client sees the sum of a queue's maxima, which here are the same part of each partition.
    for (const auto& queue : client_.queues()) {
      for (const auto& [kind, most] : queue.maximum) {
        const auto on_ssd = ssd.contains(kind) ? ssd.at(kind) * queue.maximum_percent / 100 : 0;
        const auto rounding = labelled_ ? 0.01 + (kind == "memory_mb" ? 2 : 0) : 0;
        const auto booked = rules_.yarn ? std::optional{queue.used.at(kind)} : std::nullopt;
        check_maximum(queue.path, kind, most - on_ssd + rounding, booked);
        check_maximum(queue.path + " on ssd", kind, on_ssd + rounding, booked);
      }
    }
  }

  /// The loss of a node may leave a queue above its maximum, where it may not grow, except that
  /// YARN fulfils the reservations that it has `booked`.
  void check_maximum(const std::string& share, const std::string& kind, double most,
                     std::optional<double> booked) {
    CAPTURE(share, kind);
    const auto held = in_queue_[share][kind];
    auto& allowed = allowed_[share][kind];
    REQUIRE(held <= std::max(most, allowed));
    allowed = std::max(most, booked.value_or(held));
  }

  Rules rules_;
  bool eager_;
  bool labelled_;
  Dice dice_;
  TestCluster cluster_;
  Client client_;
  Strings nodes_{"a1", "a2", "a3", "b1", "b2"};
  std::set<std::string> cut_off_;
  std::map<JobId, JobSpec> specs_;
  std::map<std::string, Amounts> on_node_;
  std::map<std::string, Amounts> in_queue_;
  std::map<std::string, Amounts> allowed_;
  std::map<std::string, std::vector<std::int64_t>> web_memory_;  ///< By user and task.
  std::int64_t memory_mb_ = 0;
};

TEST_CASE("a random cluster keeps its rules, explains every wait, and ends with an empty ledger") {
  const Rules rules{.yarn = GENERATE(false, true), .dominant = GENERATE(false, true)};
  const auto seed = number_in_environment("HEDDLE_FIRST_SEED", 0) +
                    GENERATE(range(0, number_in_environment("HEDDLE_SEEDS", 8)));
  CAPTURE(rules.yarn, rules.dominant, seed);
  RandomCluster cluster(seed, rules, seed);
  cluster.run(150);
  cluster.require_all_to_end();
}

TEST_CASE("the same seed gives the same run, message for message") {
  const auto messages_with = [](std::uint64_t order) {
    RandomCluster cluster{1, {}, order};
    cluster.run(100);
    return cluster.messages();
  };
  const auto first = messages_with(7);
  REQUIRE(first.size() > 1000);
  CHECK(bool{first == messages_with(7)});
  CHECK(bool{first != messages_with(8)});
}

}  // namespace
}  // namespace heddle::testing
