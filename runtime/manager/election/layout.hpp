#pragma once

#include <functional>
#include <map>
#include <vector>

#include "runtime/manager/election/client.hpp"
#include "runtime/manager/store/key_value_store.hpp"

// How batches fit etcd's limits, which by default are 128 operations and 1.5 MiB to a request.
// A value goes in parts. Its own key has their count and the first, and later ones have that key,
// a NUL and their number.
namespace heddle::etcd {

using Entries = std::map<std::string, std::string>;

/// Transactions that carry out the batch, in order. Each leaves room for a few more operations.
std::vector<pb::Transaction> steps_of(const Batch& batch, const std::string& prefix);

/// Transactions that put each step under a key of its own, in the steps' order.
std::vector<pb::Transaction> staging_of(const std::vector<pb::Transaction>& steps,
                                        const std::string& prefix);
std::string staged_key(const std::string& prefix, std::size_t step);

/// Does to `entries` what etcd would.
void apply(const pb::Transaction& step, Entries& entries);

/// Empties `entries` into whole values, in the order of their keys. Throws `Error` if one lacks a
/// part.
void assemble(Entries& entries, const std::function<void(const Frame&)>& take);

}  // namespace heddle::etcd
