#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "heddle/cluster.hpp"
#include "heddle/error.hpp"
#include "heddle/job.hpp"

namespace heddle {

/// How a job's shards were written, for the checks that must wait until the nodes are known.
struct ShardSource {
  struct Line {
    std::uint32_t number = 0;
    bool is_quoted = false;  ///< Its argument is.
    bool has_tab = false;
  };

  std::string file;         ///< Empty for a request's body.
  std::vector<Line> lines;  ///< Of a file, by task.
  bool has_heading = false;

  /// The problem, after the task's file and line.
  Error fault(std::size_t task, std::string_view problem) const;
};

struct ShardFile {
  std::vector<Shard> shards;
  ShardSource source;
};

/// Reads the file of `--each`: a line for each task, `ARGUMENT[<TAB>host,host]`. Throws `Error`,
/// also for a line that was probably not meant as a task.
ShardFile read_shards(const std::filesystem::path& path);

/// The shard that is so unlike the others that it must be a title, a heading, a comment or a
/// total, if there is one.
std::optional<std::size_t> find_title(const ShardFile& file);

// Only the cluster's nodes can tell a column of hosts from a part of the argument.

/// Whether `check_shard_hosts` has anything to check.
bool may_name_hosts(const JobSpec& job, const ShardSource& source);

/// Throws `Error` if what was taken for hosts is something else, or if hosts were taken for a part
/// of an argument. Returns a warning if no shard's host is a node.
std::vector<std::string> check_shard_hosts(const JobSpec& job, const ShardSource& source,
                                           std::span<const NodeStatus> nodes);

}  // namespace heddle
