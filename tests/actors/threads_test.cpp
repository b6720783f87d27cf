#include <atomic>
#include <deque>
#include <future>
#include <mutex>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/send.hpp>
#include <catch2/catch.hpp>

#include "actors/application/job_actor.hpp"
#include "actors/device/device_actor.hpp"
#include "actors/node/node_actor.hpp"
#include "actors/queue/queue_actor.hpp"
#include "devices/simulated_plugin.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/overloaded.hpp"
#include "runtime/config/load.hpp"
#include "tests/actors/thread_pool.hpp"

// The actors on CAF's own thread pool, as a service that embeds them would have them.
namespace heddle {
namespace {

using namespace std::chrono_literals;

constexpr const char* queues = R"(
  [queues.a]
  [queues.b]
  maximum = "60%"
  [queues.c]
  minimum_user_percent = 50
  application_order = "fair"
  [locality]
  maximum_wait = "1ms")";

/// An agent with one GPU, whose tasks end as soon as they have what they need.
class InstantAgent {
 public:
  InstantAgent(caf::actor_system& system, const QueueHandle& root, NodeId id)
      : node_{spawn_node(system, root, id, std::nullopt)} {
    const auto plugin = std::make_shared<SimulatedPlugin>(kind::gpu, 1);
    const wire::DeviceReport gpu{.id = "gpu0", .type = kind::gpu};
    const std::scoped_lock lock{mutex_};
    caf::anon_send(node_,
                   msg::Connect{.join = {{.name = "n" + std::to_string(id),
                                          .rack = "r" + std::to_string(id % 2),
                                          .resources = {{kind::cpus, 4}, {kind::memory, 4096}},
                                          .devices = {gpu}}},
                                .to_agent = std::bind_front(&InstantAgent::obey, this),
                                .answer = [](const std::string&) {}});
    device_ = spawn_device(system, {gpu, {}, {}},
                           {.plugin = plugin,
                            .device = plugin->list().front(),
                            .deadline = 1h,
                            .off_loop =
                                [](const auto& work, const auto& done) {
                                  work();
                                  done();
                                },
                            .tell = std::bind_front(&InstantAgent::hear, this)});
  }

  void heartbeat() { caf::anon_send(node_, msg::Heartbeat{}); }
  void stop() { caf::anon_send_exit(device(), caf::exit_reason::user_shutdown); }

 private:
  void obey(const wire::Body& order) {
    const auto* launch = std::get_if<Launch>(&order);
    if (launch == nullptr) return;
    if (launch->devices.empty()) return end(launch->key, State::succeeded);
    caf::anon_send(device(), device::Acquire{launch->key, launch->devices.front().thousandths});
  }

  void hear(const device::Event& event) {
    std::visit(Overloaded{[&](const wire::DeviceReport& report) { caf::anon_send(node_, report); },
                          [&](const device::Acquired& got) {
                            caf::anon_send(device(), device::Release{got.key});
                          },
                          [&](const device::Denied& denied) { end(denied.key, State::failed); },
                          [&](const device::Released& gone) { end(gone.key, State::succeeded); }},
               event);
  }

  void end(const AttemptKey& key, State state) {
    caf::anon_send(node_, wire::Ended{key, {state, 0}});
  }

  DeviceHandle device() {
    const std::scoped_lock lock{mutex_};
    return device_;
  }

  NodeHandle node_;
  std::mutex mutex_;
  DeviceHandle device_;
};

class ThreadedCluster {
 public:
  static constexpr NodeId nodes = 12;

  ThreadedCluster() {
    use_thread_pool(config_);
    system_.emplace(config_);
    root_ = spawn_queues(*system_, config_from_toml(queues, "queues").config, {});
    for (NodeId id = 0; id < nodes; ++id) agents_.emplace_back(*system_, root_, id);
  }
  ThreadedCluster(const ThreadedCluster&) = delete;
  ThreadedCluster& operator=(const ThreadedCluster&) = delete;
  ~ThreadedCluster() {
    for (auto& agent : agents_) agent.stop();
    caf::anon_send_exit(root_, caf::exit_reason::user_shutdown);
    system_->await_all_actors_done();
    stop_thread_pool();
  }

  void submit(const std::string& user, const JobSpec& spec) {
    const auto job = std::make_shared<const JobSpec>(spec);
    const auto admitted = [this, job, user](Admission admission) -> ApplicationHandle {
      auto actor =
          spawn_job(*system_, root_, std::make_unique<Job>(job, user, std::move(admission), 1),
                    std::bind_front(&ThreadedCluster::record, this));
      caf::anon_send(actor, msg::Begin{});
      return actor;
    };
    caf::anon_send(root_, msg::Submit{{.queue = spec.queue, .user = user, .job = job},
                                      admitted,
                                      [this](const std::string&) { ++finished_; }});
  }

  /// Sends all that an operator and the nodes might, and waits for the root's answer.
  wire::ClusterStatus pester(AppId app) {
    for (auto& agent : agents_) agent.heartbeat();
    caf::anon_send(root_, msg::Explain{.apps = {app}, .answer = [](const auto&) {}});
    caf::anon_send(root_,
                   msg::Reconfigure{std::make_shared<Config>(config_from_toml(queues, "").config),
                                    [](const auto&, const auto&) {}});
    const auto answer = std::make_shared<std::promise<wire::ClusterStatus>>();
    caf::anon_send(root_,
                   msg::Survey{[answer](auto status) { answer->set_value(std::move(status)); }});
    return answer->get_future().get();
  }

  std::uint32_t finished() const { return finished_; }
  std::uint32_t tasks_succeeded() const { return tasks_succeeded_; }

 private:
  void stop_thread_pool() { system_.reset(); }

  void record(const JobUpdate& update) {
    if (!is_final(update.standing.summary.state)) return;
    tasks_succeeded_ += update.standing.summary.counts.succeeded;
    ++finished_;
  }

  std::atomic<std::uint32_t> finished_;
  std::atomic<std::uint32_t> tasks_succeeded_;
  caf::actor_system_config config_;
  std::optional<caf::actor_system> system_;
  QueueHandle root_;
  std::deque<InstantAgent> agents_;
};

TEST_CASE("a busy cluster on four threads runs every task, and ends with empty books") {
  constexpr std::uint32_t jobs = 60;
  constexpr std::uint32_t tasks = 50;
  ThreadedCluster cluster;
  for (std::uint32_t job = 0; job < jobs; ++job) {
    JobSpec spec{.queue = std::string(1, "abc"[job % 3]),
                 .command = {"task"},
                 .tasks = tasks,
                 .cpus = 1 + job % 4,
                 .gpus = job % 5 == 0 ? 0.5 : 0,
                 .wait_for_nodes = true};
    if (job % 2 == 0) spec.prefer = {"n" + std::to_string(job % ThreadedCluster::nodes)};
    cluster.submit("user" + std::to_string(job % 7), spec);
  }

  for (AppId app = 0; cluster.finished() < jobs; ++app) cluster.pester(1 + app % jobs);
  CHECK(cluster.tasks_succeeded() == jobs * tasks);
  const auto root = cluster.pester(1).queues.at(0);
  CHECK(root.used.at(kind::cpus) == 0);
  CHECK(root.pending.at(kind::cpus) == 0);
}

}  // namespace
}  // namespace heddle
