#include "actors/queue/state/demand.hpp"

namespace heddle {

Demand::Entry Demand::at(const Place& place) const {
  if (!may_name(place)) return {};
  const auto found = places.find(place);
  return found == places.end() ? Entry{} : found->second;
}

void Demand::replace(const Request& request) {
  for (const auto& [place, count, relax_locality] : request.counts) {
    if (place != heddle::anywhere) {
      Place key{place};
      named.set(key.hash % named.size());
      has_strict_places = has_strict_places || !relax_locality;
      places[std::move(key)] = {count, relax_locality};
      continue;
    }
    anywhere = {count, relax_locality};
    size = request.size;
    partition = request.partition;
  }
}

void Demand::adjust(const Adjustment& adjustment) {
  anywhere.count += adjustment.tasks;
  for (const auto& [place, change] : adjustment.places) {
    named.set(place.hash % named.size());
    auto& count = places[place].count;
    count += change;
    if (count == 0) places.erase(place);
  }
}

void Demand::forget_places() {
  places.clear();
  named.reset();
  has_strict_places = false;
}

void Demand::withdraw_places(const Site& site, Locality level) {
  const auto withdraw = [&](const Place& place) {
    const auto entry = places.find(place);
    if (--entry->second.count == 0) places.erase(entry);
  };
  if (level == Locality::node) withdraw(site.host);
  if (level != Locality::any) withdraw(site.rack);
}

}  // namespace heddle
