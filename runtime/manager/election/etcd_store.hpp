#pragma once

#include "runtime/base/loop/log.hpp"
#include "runtime/base/net/etcd_target.hpp"
#include "runtime/manager/election/election.hpp"
#include "runtime/manager/store/key_value_store.hpp"

namespace heddle::etcd {

/// The records in etcd, for the leader of this term. Every write holds only if it still leads.
/// A call whose outcome is unknown ends the term before it throws, so that nobody is told of a
/// failure which the next leader may find to have been a success. `log` is used on any thread.
std::shared_ptr<KeyValueStore> open_store(const Target& target, std::shared_ptr<Term> term,
                                          Log log);

/// Every value as of one moment, in the order of the keys, while a leader may be at work.
void read_records(const Target& target, const std::function<void(const Frame&)>& take);

}  // namespace heddle::etcd
