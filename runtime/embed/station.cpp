#include "runtime/embed/station.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>
#include <fmt/format.h>

#include "actors/node/node_actor.hpp"
#include "protocol/model/overloaded.hpp"
#include "runtime/base/net/socket.hpp"

namespace heddle::embedded {
namespace {

/// As an actor with a thread of its own, so that the system waits for it before it goes.
auto beside(caf::actor_system& system) {
  return [&system](Task work, Task done) {
    system.spawn<caf::detached>([work = std::move(work), done = std::move(done)] {
      work();
      done();
    });
  };
}

}  // namespace

Station::Station(const Venue& venue, NodeId id, wire::NodeSpec spec,
                 const DeviceManager::Setup& devices, Listener listener, Task on_joined)
    : id_{id},
      listener_{std::move(listener)},
      inbox_{venue},
      actor_{spawn_node(venue.system, venue.root, id, std::nullopt)},
      devices_{DeviceManager::Host{venue.system, beside(venue.system),
                                   inbox_.leading_to([](const Task& task) { task(); }), [] {}},
               devices,
               {},
               std::bind_front(&Station::on_device_event, this)},
      tasks_{*this, devices_, DeviceEnvironment{devices.inventories, false},
             [this](wire::Ended ended) {
               // There is no store to wait for. It is dropped once its own call has returned.
               inbox_.leading_to([this](const AttemptKey& key) {
                 tasks_.acknowledge(key);
                 check_idleness();
               })(ended.key);
               caf::anon_send(actor_, std::move(ended));
             }} {
  const auto and_back = [this, run = beside(venue.system)](Task work, Task done) {
    run(std::move(work), inbox_.leading_to(std::move(done)));
  };
  for (const auto& inventory : devices.inventories) {
    if (!inventory.registration.chooses) continue;
    hints_.push_back(std::make_shared<AllocationHints>(
        and_back, inventory,
        [this](wire::DeviceAdvice advice) { caf::anon_send(actor_, std::move(advice)); }));
  }

  const auto answer = [warn = venue.warn, post = venue.post, name = spec.name,
                       on_joined = std::move(on_joined)](const std::string& refusal) {
    if (!refusal.empty()) warn(fmt::format("node {} is not used, since {}", name, refusal));
    post(on_joined);
  };
  caf::anon_send(actor_, msg::Connect{{.node = std::move(spec)},
                                      inbox_.leading_to(std::bind_front(&Station::obey, this)),
                                      answer});
}

void Station::heartbeat() const { caf::anon_send(actor_, msg::Heartbeat{}); }

void Station::finish(const AttemptKey& key, bool again) {
  tasks_.on_exit(
      key, again ? Outcome{.message = "its holder wants it again"} : Outcome{State::succeeded, 0});
}

void Station::leave(const Task& on_forgotten, const Task& on_idle) {
  leaving_ = true;
  const auto go_on = [this, on_forgotten, on_idle](const std::string&) {
    on_forgotten();
    on_idle_ = on_idle;
    check_idleness();
  };
  caf::anon_send(actor_, msg::Forget{inbox_.leading_to(go_on)});
  for (const auto& key : tasks_.keys()) {
    if (tasks_.has_processes(key)) {
      take_back(key, {}, "its node has been removed");
    } else {
      tasks_.stop(key);
    }
  }
}

void Station::check_idleness() {
  if (on_idle_ && tasks_.is_empty() && devices_.are_clean()) std::exchange(on_idle_, {})();
}

void Station::obey(wire::Body order) {
  if (leaving_) return;
  std::visit(Overloaded{[&](Launch& launch) { tasks_.launch(std::move(launch)); },
                        [&](wire::Stop& stop) { tasks_.stop(stop.key); },
                        [&](Notice& notice) { tasks_.notify(notice); },
                        [&](Eviction& eviction) { tasks_.evict(eviction); },
                        [&](wire::FindPort& find) {
                          caf::anon_send(actor_, wire::FreePort{find.key, free_port()});
                        },
                        [](auto&) {}},
             order);
}

void Station::on_device_event(const std::string& device, device::Event event) {
  const auto on_report = [&](wire::DeviceReport& report) {
    for (const auto& hints : hints_) hints->on_report(report);
    caf::anon_send(actor_, std::move(report));
  };
  std::visit(Overloaded{on_report,
                        [&](device::Acquired& got) { tasks_.on_acquired(device, std::move(got)); },
                        [&](device::Denied& denied) { tasks_.on_denied(device, denied); },
                        [&](device::Released& gone) { tasks_.on_released(device, gone.key); }},
             event);
  check_idleness();
}

void Station::start(const Launch& launch, const std::vector<DeviceNode>&) {
  listener_.on_start(launch);
}

void Station::stop(const AttemptKey& key) {
  take_back(key, {State::cancelled, exit_code::cancelled},
            "one of its devices has failed, or another of its gang has gone");
}

void Station::evict(const Eviction& eviction) {
  take_back(eviction.key, evicted(eviction.reason), "preempted by " + eviction.reason);
}

void Station::take_back(const AttemptKey& key, const Outcome& outcome, const std::string& why) {
  listener_.on_taken_back(key, why);
  tasks_.on_exit(key, outcome);
}

}  // namespace heddle::embedded
