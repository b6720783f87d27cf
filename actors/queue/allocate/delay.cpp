#include "actors/queue/allocate/delay.hpp"

namespace heddle {

std::optional<Locality> Delay::level(const Demand& demand, const Demand::Counters& counters,
                                     const Site& site, bool anywhere_open) const {
  const bool rack_will_do = counters.missed > rack_threshold() || has_waited(counters, 2);
  const bool rack_matters = rack_will_do || demand.has_strict_places || demand.may_name(site.host);
  if (const auto rack = rack_matters ? demand.at(site.rack) : Demand::Entry{}; rack.count > 0) {
    if (demand.at(site.host).count > 0) return Locality::node;
    if (!rack.relax_locality) return std::nullopt;
    if (rack_will_do) return Locality::rack;
  }
  if (!demand.anywhere.relax_locality) return std::nullopt;
  if (anywhere_open || demand.places.empty() || counters.missed > anywhere_threshold(demand) ||
      has_waited(counters, 1)) {
    return Locality::any;
  }
  return std::nullopt;
}

bool Delay::is_strict(const Demand& demand, const Site& site) {
  if (!demand.anywhere.relax_locality) return true;
  if (!demand.has_strict_places) return false;
  const auto rack = demand.at(site.rack);
  return rack.count > 0 && !rack.relax_locality;
}

Demand::Counters Delay::after_proposal(Demand::Counters counters, Locality level) const {
  // `first_declined` stays, or a trickle of local launches would hold a large job to one node.
  if (level == Locality::node || (level == Locality::rack && config_.rack_full_reset)) {
    counters.missed = 0;
  }
  return counters;
}

std::int64_t Delay::rack_threshold() const {
  return std::min<std::int64_t>(nodes_, config_.node_delay);
}

std::int64_t Delay::anywhere_threshold(const Demand& demand) const {
  if (config_.rack_additional_delay > -1) {
    return std::min(nodes_, std::int64_t{config_.node_delay} + config_.rack_additional_delay);
  }
  const auto wait_factor = std::min(fdiv(std::ssize(demand.places), nodes_), 1.0F);
  const auto delay = static_cast<float>(demand.anywhere.count) * wait_factor;
  return std::min(nodes_, static_cast<std::int64_t>(delay));
}

bool Delay::has_waited(const Demand::Counters& counters, int parts_of_maximum) const {
  return config_.maximum_wait && counters.first_declined &&
         now_ - *counters.first_declined >= *config_.maximum_wait / parts_of_maximum;
}

}  // namespace heddle
