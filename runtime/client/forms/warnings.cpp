#include "runtime/client/forms/warnings.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "protocol/model/host_names.hpp"

namespace heddle {
namespace {

// A long list of hosts comes from a program, which does not mistype.
constexpr std::size_t names_checked = 16;

std::vector<std::string> hosts_of(std::span<const NodeStatus> nodes) {
  std::vector<std::string> hosts(nodes.size());
  std::ranges::transform(nodes, hosts.begin(), &NodeStatus::name);
  return hosts;
}

/// A rack may be named with or without its slash.
std::vector<std::string> hosts_and_racks_of(std::span<const NodeStatus> nodes) {
  std::set<std::string> racks;
  for (const auto& node : nodes) {
    const auto bare = node.rack.substr(node.rack.starts_with('/') ? 1 : 0);
    if (!bare.empty()) racks.insert({bare, '/' + bare});
  }
  auto places = hosts_of(nodes);
  places.insert(places.end(), racks.begin(), racks.end());
  return places;
}

}  // namespace

bool names_places(const JobSpec& job) {
  return !job.prefer.empty() || !job.require.empty() || !job.avoid.empty();
}

std::vector<std::string> misspelt_places(const JobSpec& job, std::span<const NodeStatus> nodes) {
  std::vector<std::string> warnings;
  const auto hosts = HostNames::of(hosts_of(nodes));
  const auto check = [&](std::string_view option, std::span<const std::string> names,
                         std::span<const std::string> known) {
    for (const auto& name : names.first(std::min(names.size(), names_checked))) {
      if (std::ranges::count(known, name) > 0 || !hosts.candidates(name).empty()) continue;
      if (const auto meant = nearest(name, known)) {
        warnings.push_back(fmt::format("{}: there is no node {}; did you mean {}?", option,
                                       quote(name), quote(*meant)));
      }
    }
  };
  const auto places = hosts_and_racks_of(nodes);
  check("prefer", job.prefer, hosts_of(nodes));
  check("require", job.require, places);
  check("avoid", job.avoid, places);
  return warnings;
}

std::optional<std::string> capped_priority(const JobSummary& job, std::optional<int> asked) {
  if (!asked || job.priority >= *asked) return std::nullopt;
  return fmt::format(
      "job {} has priority {} and not {}, since you may give it no more in queue {}; an admin sets "
      "that with the queue's maximum_user_priority and the cluster's maximum_priority",
      job.id, job.priority, *asked, job.queue);
}

}  // namespace heddle
