#include "runtime/agent/allocation_hints.hpp"

#include <algorithm>

namespace heddle {
namespace {

constexpr std::size_t largest_advised_request = 16;

using Choices = std::vector<std::vector<std::string>>;

// A plugin that cannot choose costs nothing: the root then goes by the links alone.
Choices choices_among(DevicePlugin& plugin, const std::vector<Device>& free) noexcept {
  try {
    Choices choices(std::min(free.size(), largest_advised_request));
    for (std::size_t at = 0; at < choices.size(); ++at) choices[at] = plugin.choose(free, at + 1);
    return choices;
  } catch (...) {
    return {};
  }
}

}  // namespace

void AllocationHints::on_report(const wire::DeviceReport& report) {
  if (std::ranges::find(inventory_.devices, report.id, &Device::id) == inventory_.devices.end()) {
    return;
  }
  const bool changed = report.state == DeviceState::free ? free_.insert(report.id).second
                                                         : free_.erase(report.id) > 0;
  if (!changed) return;
  outdated_ = true;
  if (!asking_) ask();
}

void AllocationHints::ask() {
  asking_ = true;
  outdated_ = false;
  std::vector<Device> free;
  std::ranges::copy_if(inventory_.devices, std::back_inserter(free),
                       [this](const Device& device) { return free_.contains(device.id); });

  const auto choices = std::make_shared<Choices>();
  off_loop_(
      [choices, free, plugin = inventory_.plugin] { *choices = choices_among(*plugin, free); },
      [choices, weak = weak_from_this()] {
        const auto self = weak.lock();
        if (!self) return;
        self->asking_ = false;
        if (self->outdated_) return self->ask();
        self->latest_.choices = std::move(*choices);
        self->tell_(self->latest_);
      });
}

}  // namespace heddle
