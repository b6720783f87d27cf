#pragma once

#include <chrono>
#include <memory>

#include "heddle/error.hpp"
#include "protocol/etcd/etcd.pb.h"
#include "runtime/base/net/etcd_target.hpp"

namespace heddle::etcd {

/// Calls on an etcd cluster, through whichever member answers. They block, and may be carried out
/// more than once. They throw `Error`: `unreachable` if it is unknown whether they were carried
/// out.
class Client {
 public:
  struct Patience {
    std::chrono::milliseconds for_a_member;
    std::chrono::milliseconds in_all;
  };

  /// Throws `Error` if one of the target's files cannot be used.
  Client(Target target, Patience patience);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  const Target& target() const;

  pb::Page range(const pb::Range& range);
  pb::Outcome commit(const pb::Transaction& transaction);
  /// Drops the history before this revision, unless that has gone already.
  void compact(std::int64_t revision);
  std::int64_t grant(std::chrono::seconds time);
  /// Returns whether it had not run out.
  bool renew(std::int64_t lease);
  void revoke(std::int64_t lease);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

// The parts of a transaction.
void require_creation_at(pb::Transaction& transaction, const std::string& key,
                         std::int64_t revision);
void add_put(pb::Transaction& transaction, const std::string& key, std::string value,
             std::int64_t lease = 0);
void add_erase(pb::Transaction& transaction, const std::string& key, const std::string& end = {});
void add_range(pb::Transaction& transaction, const std::string& key, const std::string& end = {});

}  // namespace heddle::etcd
