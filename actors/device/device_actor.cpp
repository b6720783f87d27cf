#include "actors/device/device_actor.hpp"

#include <utility>

#include <caf/send.hpp>

#include "actors/actor.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

/// Makes its lifecycle's plugin calls off the loop, each with a deadline.
class DeviceActor final : public Actor<DeviceHandle> {
 public:
  DeviceActor(caf::actor_config& config, Lifecycle lifecycle, device::Setting setting)
      : Actor{config}, lifecycle_{std::move(lifecycle)}, setting_{std::move(setting)} {}

  const char* name() const override { return "device"; }

 private:
  behavior_type make_behavior() override {
    delayed_send(this, limits::device_review_period, device::Review{});
    settle();
    return {
        [this](device::Acquire& acquire) {
          lifecycle_.acquire(std::move(acquire));
          settle();
        },
        [this](const device::Release& release) {
          lifecycle_.release(release);
          settle();
        },
        [this](PluginResult& result) {
          call_deadline_.reset();
          lifecycle_.end_call(std::move(result));
          settle();
        },
        [this](const device::Deadline&) {
          watching_ = false;
          if (call_deadline_ && *call_deadline_ <= now()) {
            call_deadline_.reset();
            lifecycle_.overrun(format_duration(setting_.deadline));
          }
          settle();
        },
        [this](const device::Review&) {
          delayed_send(this, limits::device_review_period, device::Review{});
          lifecycle_.review();
          settle();
        },
    };
  }

  void settle() {
    if (auto call = lifecycle_.begin_call()) make(std::move(*call));
    // One timer serves a run of quick calls.
    if (call_deadline_ && !std::exchange(watching_, true)) {
      delayed_send(this, *call_deadline_ - now(), device::Deadline{});
    }
    for (auto& event : lifecycle_.take_events()) setting_.tell(std::move(event));
  }

  void make(PluginCall call) {
    call_deadline_ = now() + setting_.deadline;
    const auto result = std::make_shared<PluginResult>();
    setting_.off_loop(
        [result, call = std::move(call), plugin = setting_.plugin, device = setting_.device,
         fetch = setting_.fetch_bitstream] { *result = call_plugin(*plugin, device, call, fetch); },
        [result, self = DeviceHandle{this}] { caf::anon_send(self, std::move(*result)); });
  }

  Lifecycle lifecycle_;
  device::Setting setting_;
  std::optional<std::chrono::steady_clock::time_point> call_deadline_;
  bool watching_ = false;
};

}  // namespace

DeviceHandle spawn_device(caf::actor_system& system, Lifecycle lifecycle, device::Setting setting) {
  return system.spawn<DeviceActor>(std::move(lifecycle), std::move(setting));
}

}  // namespace heddle
