#include "actors/node/node_actor.hpp"

#include <map>
#include <utility>

#include <fmt/core.h>

#include "actors/actor.hpp"
#include "actors/node/liveness.hpp"
#include "protocol/model/amounts.hpp"

namespace heddle {
namespace {

/// Turns an agent's heartbeats into offers, and carries launches to it and outcomes back.
class NodeActor final : public Actor<NodeHandle> {
 public:
  NodeActor(caf::actor_config& config, QueueHandle root, NodeId id, Liveness liveness,
            HealthListener on_health)
      : Actor{config},
        root_{std::move(root)},
        id_{id},
        liveness_{std::move(liveness)},
        on_health_{std::move(on_health)} {}

  const char* name() const override { return "node"; }
  void on_exit() override {
    running_.clear();
    port_seekers_.clear();
  }

 private:
  struct Running {
    JobHandle job;
    std::chrono::milliseconds lease{0};
    bool stopping = false;
    std::optional<Eviction> eviction;
    std::optional<Retime> retime;
  };

  behavior_type make_behavior() override {
    return {
        [this](msg::Heartbeat& heartbeat) {
          if (liveness_.is_given_up()) return;
          liveness_.hear(now());
          health_.set_trouble(std::move(heartbeat.trouble));
          health_.keep_time(now());
          report_condition();
          last_sent_ = heartbeat.sent;
          renew_leases();
          send(root_, msg::Offer{id_});
        },
        [this](wire::Ended& ended) { on_ended(ended); },
        [this](FailureReport& report) {
          health_.note(std::move(report), now());
          report_condition();
        },
        [this](msg::Start& start) {
          // If the node has been given up, the job is about to hear that its grant is revoked.
          if (liveness_.is_given_up()) return;
          running_[start.launch.key] = {std::move(start.job), start.launch.lease};
          if (start.launch.lease.count() > 0) tell_agent(wire::Renewal{last_sent_});
          tell_agent(std::move(start.launch));
        },
        [this](msg::Expect& expect) {
          running_[expect.key] = {std::move(expect.job), expect.lease};
        },
        [this](const msg::Stop& stop) {
          const auto attempt = running_.find(stop.key);
          if (attempt == running_.end()) return;
          attempt->second.stopping = true;
          tell_agent(wire::Stop{stop.key});
        },
        [this](Notice& notice) {
          if (running_.contains(notice.key)) tell_agent(std::move(notice));
        },
        [this](const Eviction& eviction) {
          const auto attempt = running_.find(eviction.key);
          if (attempt == running_.end()) return;
          attempt->second.eviction = eviction;
          tell_agent(eviction);
        },
        [this](const Retime& retime) {
          const auto attempt = running_.find(retime.key);
          if (attempt == running_.end()) return;
          attempt->second.retime = retime;
          tell_agent(retime);
        },
        [this](msg::FindPort& find) {
          if (liveness_.is_given_up()) return;
          port_seekers_[find.key] = std::move(find.job);
          tell_agent(wire::FindPort{find.key});
        },
        [this](const wire::FreePort& port) {
          if (const auto seeker = port_seekers_.extract(port.key)) send(seeker.mapped(), port);
        },
        [this](wire::DeviceReport& report) {
          send(root_, msg::DeviceChanged{id_, std::move(report)});
        },
        [this](wire::DeviceAdvice& advice) {
          send(root_, msg::DevicesAdvised{id_, std::move(advice)});
        },
        [this](msg::Recall& recall) { on_recall(recall); },
        [this](msg::Connect& connect) { on_connect(connect); },
        [this](const msg::Disconnect&) {
          to_agent_ = {};
          liveness_.disconnect();
          report_condition();
        },
        [this](msg::Drain& drain) {
          if (!drain.draining) health_.clear();
          liveness_.drain(drain.draining ? std::optional{std::move(drain.reason)} : std::nullopt);
          report_condition();
        },
        [this](const msg::Forget& forget) { on_forget(forget); },
        [this](const msg::Tick&) {
          ticking_ = false;
          if (liveness_.check(now(), longest_lease())) leave(false);
          report_condition();
          keep_watch();
        },
    };
  }

  void on_recall(msg::Recall& recall) {
    home_ = std::move(recall.home);
    liveness_.recall(now());
    liveness_.drain(std::move(recall.drain_reason));
    send(root_, msg::NodeJoined{id_, this, std::move(recall.spec), std::move(recall.answer), true});
    report_condition();
    keep_watch();
  }

  void on_connect(msg::Connect& connect) {
    // Another state folder would deny tasks that may well be running still.
    if (!running_.empty() && connect.join.home != home_) {
      return connect.answer(fmt::format(
          "node {0} has unfinished tasks under another state folder; start its agent with that "
          "--state, or give them up with `heddle forget {0}`",
          connect.join.node.name));
    }
    home_ = std::move(connect.join.home);
    last_sent_ = connect.join.sent;
    health_.set_trouble(std::move(connect.join.trouble));
    to_agent_ = std::move(connect.to_agent);
    std::set<AttemptKey> unclaimed{connect.join.attempts.begin(), connect.join.attempts.end()};
    std::erase_if(running_, [&](const auto& entry) {
      const auto& [key, attempt] = entry;
      const bool arrived = unclaimed.erase(key) > 0;
      if (!arrived)
        send(attempt.job, wire::Ended{key, {.message = "its node had no record of it"}});
      if (arrived && attempt.stopping) tell_agent(wire::Stop{key});
      if (arrived && attempt.eviction) tell_agent(*attempt.eviction);
      if (arrived && attempt.retime) tell_agent(*attempt.retime);
      return !arrived;
    });
    for (const auto& key : unclaimed) tell_agent(wire::Stop{key});
    for (const auto& [key, job] : port_seekers_) tell_agent(wire::FindPort{key});

    liveness_.connect(std::move(unclaimed), now());
    renew_leases();
    send(root_,
         msg::NodeJoined{id_, this, std::move(connect.join.node), std::move(connect.answer)});
    reported_.reset();
    report_condition();
    keep_watch();
  }

  void on_ended(wire::Ended& ended) {
    if (const auto attempt = running_.extract(ended.key)) {
      // Before the job hears of it, so that the room which comes free is not offered.
      if (health_.note(ended.outcome, now())) report_condition();
      // The manager acknowledges it, once the outcome is in its store.
      return send(attempt.mapped().job, std::move(ended));
    }
    tell_agent(wire::Acknowledge{ended.key});
    liveness_.note_ended(ended.key);
    report_condition();
  }

  void on_forget(const msg::Forget& forget) {
    const auto left = liveness_.last_heard() + longest_lease() - now();
    if (left.count() > 0) {
      return forget.answer(
          fmt::format("may run tasks under --fence for another {}; forget it then",
                      format_duration(std::chrono::ceil<std::chrono::seconds>(left))));
    }
    leave(true);
    quit();
    forget.answer({});
  }

  std::chrono::milliseconds longest_lease() const {
    std::chrono::milliseconds longest{0};
    for (const auto& [key, attempt] : running_) longest = std::max(longest, attempt.lease);
    return longest;
  }

  void renew_leases() {
    if (longest_lease().count() > 0) tell_agent(wire::Renewal{last_sent_});
  }

  void leave(bool forget) {
    running_.clear();
    port_seekers_.clear();
    send(root_, msg::NodeLeft{id_, forget});
    tell_agent(wire::Failure{"the manager has given this node up"});
    to_agent_ = {};
  }

  void keep_watch() {
    if (ticking_) return;
    const auto next = liveness_.plan_check(now(), longest_lease());
    ticking_ = next.has_value();
    if (next) delayed_send(this, *next - now(), msg::Tick{});
  }

  void report_condition() {
    const auto condition = health_.qualify(liveness_.condition());
    if (reported_ == condition) return;
    reported_ = condition;
    send(root_, msg::NodeChanged{id_, condition});
    const auto verdict = health_.qualify({});
    if (std::exchange(logged_, verdict.reason) != verdict.reason && on_health_) on_health_(verdict);
  }

  void tell_agent(wire::Body body) {
    if (to_agent_) to_agent_(std::move(body));
  }

  QueueHandle root_;
  NodeId id_;
  Liveness liveness_;
  NodeHealth health_;
  HealthListener on_health_;
  std::string logged_;
  std::optional<NodeCondition> reported_;
  std::function<void(wire::Body)> to_agent_;
  std::map<AttemptKey, Running> running_;
  std::map<AttemptKey, JobHandle> port_seekers_;
  std::string home_;
  std::chrono::milliseconds last_sent_{0};  ///< When the agent sent what was last heard.
  bool ticking_ = false;
};

}  // namespace

NodeHandle spawn_node(caf::actor_system& system, QueueHandle root, NodeId id,
                      std::optional<std::chrono::milliseconds> timeout, HealthListener on_health) {
  return system.spawn<NodeActor>(std::move(root), id, Liveness{timeout}, std::move(on_health));
}

}  // namespace heddle
