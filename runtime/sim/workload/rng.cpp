#include "runtime/sim/workload/rng.hpp"

#include <algorithm>

namespace heddle::workload {
namespace {

/// SplitMix64's step. The standard's distributions differ from one library to the next.
std::uint64_t scramble(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111eb;
  return value ^ (value >> 31U);
}

}  // namespace

Rng::Rng(std::uint64_t seed, std::span<const Node> nodes) : seed_{scramble(seed)} {
  for (const auto& node : nodes) by_rack_.push_back(&node);
  std::ranges::stable_sort(by_rack_, {}, &Node::rack);
}

std::uint64_t Rng::draw(std::size_t job, std::uint32_t task, std::uint64_t purpose) const {
  return scramble(scramble(scramble(seed_ + job) + task) + purpose);
}

std::vector<std::string> Rng::hosts_of_block(std::size_t job, std::uint32_t task,
                                             int replicas) const {
  const auto all = by_rack_.size();
  std::vector<std::size_t> chosen;
  std::uint64_t draws = 0;
  // One of the `count` nodes from `first` on, wrapping around, that is not chosen yet.
  const auto choose_among = [&](std::size_t first, std::size_t count) {
    for (const auto before = chosen.size(); chosen.size() == before;) {
      const auto at = (first + draw(job, task, ++draws) % count) % all;
      if (std::ranges::find(chosen, at) == chosen.end()) chosen.push_back(at);
    }
  };

  while (chosen.size() < std::min<std::size_t>(replicas, all)) {
    const auto last_rack = std::ranges::equal_range(
        by_rack_, by_rack_[chosen.empty() ? 0 : chosen.back()]->rack, {}, &Node::rack);
    const auto first = static_cast<std::size_t>(last_rack.begin() - by_rack_.begin());
    const bool has_racks = last_rack.size() < all;
    if (chosen.size() == 1 && has_racks) {
      choose_among(first + last_rack.size(), all - last_rack.size());
    } else if (chosen.size() == 2 && has_racks && last_rack.size() > 1) {
      choose_among(first, last_rack.size());
    } else {
      choose_among(0, all);
    }
  }

  std::vector<std::string> hosts;
  hosts.reserve(chosen.size());
  for (const auto at : chosen) hosts.push_back(by_rack_[at]->name);
  return hosts;
}

Span Rng::vary(std::size_t job, std::uint32_t task, Span usual, double spread) const {
  const auto within_one = static_cast<double>(draw(job, task, 0) >> 11U) * 0x1p-52 - 1;
  return usual + std::chrono::round<Span>(usual * (spread * within_one));
}

}  // namespace heddle::workload
