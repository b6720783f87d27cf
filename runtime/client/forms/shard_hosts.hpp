#pragma once

#include <span>

#include "heddle/cluster.hpp"
#include "runtime/client/forms/shards.hpp"

// Only the cluster's nodes can tell a column of hosts from a part of the argument.
namespace heddle {

/// Whether `check_shard_hosts` has anything to check.
bool may_name_hosts(const JobSpec& job, const ShardSource& source);

/// Throws `Error` if what was taken for hosts is something else, or if hosts were taken for a part
/// of an argument. Returns a warning if no shard's host is a node.
std::vector<std::string> check_shard_hosts(const JobSpec& job, const ShardSource& source,
                                           std::span<const NodeStatus> nodes);

}  // namespace heddle
