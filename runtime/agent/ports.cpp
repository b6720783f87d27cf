#include "runtime/agent/ports.hpp"

#include <algorithm>

namespace heddle {
namespace {

constexpr int most_probes = 64;

}  // namespace

std::uint16_t Ports::take(Time now) {
  while (!taken_.empty() &&
         (taken_.size() > most_remembered || now - taken_.front().when >= time_remembered)) {
    taken_.pop_front();
  }
  for (int probes = 0; probes < most_probes; ++probes) {
    const auto port = probe_();
    if (port == 0) break;
    if (std::ranges::find(taken_, port, &Taken::port) != taken_.end()) continue;
    taken_.push_back({port, now});
    return port;
  }
  return 0;
}

}  // namespace heddle
