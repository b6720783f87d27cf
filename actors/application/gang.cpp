#include "actors/application/gang.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "actors/application/launch.hpp"
#include "protocol/model/limits.hpp"

namespace heddle {

std::size_t Gang::muster(Launch launch, std::string address) {
  const auto task = launch.key.task;
  mustered_[task] = {std::move(launch), std::move(address)};
  return mustered_.size();
}

std::vector<Launch> Gang::release(std::uint32_t port, double gpus_each) {
  auto members = std::exchange(mustered_, {});
  std::vector<std::string_view> addresses;
  addresses.reserve(members.size());
  for (const auto& [rank, member] : members) addresses.emplace_back(member.address);
  // Only a simulation has larger gangs, and a copy for each member would grow with their square.
  const auto hosts =
      members.size() > limits::tasks_per_gang ? "" : fmt::format("{}", fmt::join(addresses, ","));

  std::vector<Launch> launches;
  launches.reserve(members.size());
  for (auto& [rank, member] : members) {
    auto& env = launches.emplace_back(std::move(member.launch)).env;
    env["HEDDLE_HOSTS"] = hosts;
    env["PET_NNODES"] = std::to_string(members.size());
    env["PET_NODE_RANK"] = std::to_string(rank);
    env.emplace("PET_NPROC_PER_NODE", std::to_string(std::max(1, static_cast<int>(gpus_each))));
    env["PET_MASTER_ADDR"] = addresses.front();
    env["PET_MASTER_PORT"] = std::to_string(port);
  }
  return launches;
}

// When one member is lost or preempted the others often fail for want of it, and may say so first.
bool Gang::note_end(const TaskStatus& member, std::uint32_t losses, bool final) {
  if (is_blameless(member.state)) standing_.excused = true;
  if (member.state == State::lost && standing_.losses < limits::losses) standing_.losses = losses;
  if (final) {
    standing_.losses = limits::losses;
    return !std::exchange(standing_.stopped_by, member);
  }
  if (member.state == State::succeeded || is_broken()) return false;
  standing_.stopped_by = member;
  return true;
}

std::string Gang::why_broken() const {
  const auto& member = standing_.stopped_by.value();
  const auto deed = [&] {
    if (member.state == State::lost) return "was lost";
    if (member.state == State::preempted) return "was preempted";
    return member.state == State::timed_out ? "timed out" : "failed";
  };
  return fmt::format("task {} of its gang {}", member.index, deed());
}

bool Gang::try_again(std::uint32_t retries) {
  mustered_.clear();
  if (standing_.losses >= limits::losses) return false;
  if (!standing_.excused && standing_.failures >= retries) return false;
  standing_ = {.failures = standing_.failures + (standing_.excused ? 0 : 1),
               .repeated = standing_.stopped_by.value().attempts,
               .losses = standing_.losses};
  return true;
}

}  // namespace heddle
