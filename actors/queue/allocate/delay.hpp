#pragma once

#include <cstdint>
#include <optional>

#include "actors/queue/state/demand.hpp"

namespace heddle {

/// Delay scheduling: a request takes one of its hosts at once, one of their racks after it has
/// missed enough offers, and any node after it has missed more.
class Delay {
 public:
  Delay(const LocalityConfig& config, std::int64_t nodes, TimePoint now)
      : config_{config}, nodes_{nodes}, now_{now} {}

  /// The best level at which the request would take the node. `counters` include this offer.
  std::optional<Locality> level(const Demand& demand, const Demand::Counters& counters,
                                const Site& site, bool anywhere_open = false) const;
  /// Whether the request refuses this node outright, so that passing it is no missed opportunity.
  static bool is_strict(const Demand& demand, const Site& site);
  /// The counters after a proposal at `level`.
  Demand::Counters after_proposal(Demand::Counters counters, Locality level) const;

  /// The misses that each level opens after.
  std::int64_t rack_threshold() const;
  std::int64_t anywhere_threshold(const Demand& demand) const;

 private:
  bool has_waited(const Demand::Counters& counters, int parts_of_maximum) const;

  const LocalityConfig& config_;
  std::int64_t nodes_;
  TimePoint now_;
};

}  // namespace heddle
