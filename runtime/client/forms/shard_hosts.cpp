#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>

#include "protocol/model/host_names.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/client/forms/shards.hpp"
#include "runtime/client/forms/values.hpp"

namespace heddle {
namespace {

constexpr std::string_view one_argument =
    "a task takes one argument, so join a grid's values into one, as in 0.001:8";

bool has_hosts(const Shard& shard) { return !shard.hosts.empty(); }

/// Whether something other than a tab could stand between an argument and hosts.
bool could_be_columns(const JobSpec& job, const ShardSource& source, std::size_t task) {
  const auto& line = source.lines[task];
  return !line.is_quoted && !line.has_tab &&
         job.each[task].argument.find_first_of(",;| ") != std::string::npos;
}

bool is_no_host_name(std::string_view word) {
  return looks_like_number(word) || (word.starts_with('-') && word.size() > 1) ||
         word.find_first_of("/\\=\"'[]{}") != std::string_view::npos;
}

bool is_plain_word(std::string_view word) {
  return word.find_first_of("0123456789.") == std::string_view::npos;
}

/// A word that is a node's name, and stands after a separator as a host in a list would.
std::optional<std::string> node_within(std::string_view argument, const HostNames& nodes) {
  for (bool is_first = true; !argument.empty(); is_first = false) {
    auto field = argument.substr(0, argument.find_first_of(",;|"));
    argument.remove_prefix(std::min(field.size() + 1, argument.size()));
    std::string words{field};
    std::erase(words, '"');
    const auto list = split_list(words, ' ');
    // Back over hosts that are no nodes.
    for (auto at = list.size(); at > (is_first ? 1U : 0U); --at) {
      const auto& word = list[at - 1];
      if (!nodes.candidates(word).empty()) return word;
      if (is_no_host_name(word) || is_plain_word(word)) break;
    }
  }
  return std::nullopt;
}

void check_separators(const JobSpec& job, const ShardSource& source, const HostNames& nodes) {
  const auto heading = HostNames::of(std::vector<std::string>{"hosts"});
  for (std::size_t task = 0; task < source.lines.size(); ++task) {
    if (!could_be_columns(job, source, task)) continue;
    const auto& argument = job.each[task].argument;
    auto host = node_within(argument, nodes);
    if (!host && task == 0) host = node_within(argument, heading);
    if (!host) continue;
    throw source.fault(
        task, fmt::format("{} seems to have {} in a column of hosts, but only a tab separates "
                          "columns; put a tab there, or if the line is one argument, put it in "
                          "double quotes",
                          quote(argument), quote(*host)));
  }
}

/// The distinct names in the shards' column of hosts.
class HostColumn {
 public:
  HostColumn(const JobSpec& job, const ShardSource& source, const HostNames& nodes) {
    for (std::size_t task = 0; task < job.each.size(); ++task) {
      for (const auto& host : job.each[task].hosts) {
        const auto [entry, is_new] = names_.try_emplace(host);
        entry->second.last_task = task;
        if (!is_new) continue;
        if (names_.size() > limits::hosts_per_job)
          throw source.fault(task, too_many_hosts().what());
        entry->second.is_node = !nodes.candidates(host).empty();
        has_node_ = has_node_ || entry->second.is_node;
        if (entry->second.is_node || !is_no_host_name(host)) continue;
        throw source.fault(
            task, fmt::format("{} is no host, but the second column is for hosts; {}", quote(host),
                              one_argument));
      }
    }
  }

  bool has_node() const { return has_node_; }

  /// Whether the first shard has words of its own there, where the others have hosts.
  bool is_headed_by(const Shard& first) const {
    const auto is_own_word = [&](const std::string& host) {
      const auto& use = names_.at(host);
      return !use.is_node && use.last_task == 0 && is_plain_word(host);
    };
    const auto is_host = [](const auto& entry) {
      return entry.second.is_node || !is_plain_word(entry.first);
    };
    return has_hosts(first) && std::ranges::all_of(first.hosts, is_own_word) &&
           std::ranges::any_of(names_, is_host);
  }

 private:
  struct Use {
    std::size_t last_task = 0;
    bool is_node = false;
  };

  std::unordered_map<std::string_view, Use> names_;
  bool has_node_ = false;
};

/// A grid repeats its first column, or has numbers there, or has plain words in its second.
bool looks_like_grid(const std::vector<Shard>& shards) {
  std::unordered_set<std::string_view> arguments;
  const auto is_repeat_or_fraction = [&](const Shard& shard) {
    const auto& text = shard.argument;
    const bool is_fraction = looks_like_number(text) && !to_number<std::int64_t>(text);
    return !arguments.insert(text).second || is_fraction;
  };
  const auto has_words = [](const Shard& shard) {
    return has_hosts(shard) && std::ranges::all_of(shard.hosts, is_plain_word);
  };
  return std::ranges::any_of(shards, is_repeat_or_fraction) ||
         std::ranges::all_of(shards, has_words);
}

}  // namespace

bool may_name_hosts(const JobSpec& job, const ShardSource& source) {
  if (std::ranges::any_of(job.each, has_hosts)) return true;
  for (std::size_t task = 0; task < source.lines.size(); ++task) {
    if (could_be_columns(job, source, task)) return true;
  }
  return false;
}

std::vector<std::string> check_shard_hosts(const JobSpec& job, const ShardSource& source,
                                           std::span<const NodeStatus> nodes) {
  HostNames names;
  for (const auto& node : nodes) names.add(node.name);
  check_separators(job, source, names);
  const auto first = std::ranges::find_if(job.each, has_hosts);
  if (first == job.each.end()) return {};

  const HostColumn column{job, source, names};
  if (!source.lines.empty() && !source.has_heading && column.is_headed_by(job.each.front())) {
    throw source.fault(
        0, fmt::format("{} is no node, so the line looks like a heading; name that column 'hosts', "
                       "or if the line is a task, put such a heading above it",
                       quote(first->hosts.front())));
  }
  if (column.has_node() || job.wait_for_nodes) return {};

  const bool is_request = source.file.empty();
  const auto* option = is_request ? "'wait_for_nodes'" : "--wait-for-nodes";
  const auto problem =
      fmt::format("{} is for hosts, but neither {} nor any other name there is a node",
                  is_request ? "'hosts'" : "the second column", quote(first->hosts.front()));
  const auto task = static_cast<std::size_t>(first - job.each.begin());
  if (looks_like_grid(job.each) || (!nodes.empty() && std::ranges::all_of(job.each, has_hosts))) {
    throw source.fault(task, fmt::format("{}; if they are hosts, add {}; if not, {}", problem,
                                         option, one_argument));
  }
  if (nodes.empty()) return {};
  return {source.fault(task, problem).what()};
}

}  // namespace heddle
