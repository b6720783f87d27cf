#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "runtime/base/net/etcd_target.hpp"
#include "runtime/manager/store/records.hpp"

namespace heddle::etcd {

/// One manager's time as the leader. Any thread may ask about it, and once over it stays so.
class Term {
 public:
  /// Unlike the steady clock, it runs on while the machine sleeps, as the lease does.
  static std::chrono::nanoseconds now();

  Term(std::int64_t epoch, std::chrono::nanoseconds until) : epoch_{epoch}, until_{until} {}

  /// The revision at which it was elected.
  std::int64_t epoch() const { return epoch_; }
  bool is_held() const { return !why_over(); }
  std::optional<std::string> why_over() const;

  void extend(std::chrono::nanoseconds until);
  void end(const std::string& why);

 private:
  std::int64_t epoch_;
  mutable std::mutex mutex_;
  std::chrono::nanoseconds until_;
  mutable std::optional<std::string> why_over_;
};

class Client;

/// Where one manager is reached. What it does not serve is empty.
struct Member {
  std::string address;
  std::string web;
  std::string yarn;

  bool operator==(const Member&) const = default;
};

/// The cluster's managers, as etcd has them.
struct Roster {
  std::string realm;  ///< Empty if no manager has been here.
  std::vector<Member> managers;
  std::optional<Member> leader;
  std::int64_t epoch = 0;  ///< The leader's.
  std::optional<stored::Identity> identity;

  bool operator==(const Roster&) const = default;
};

/// One candidate's part in the election. Whoever creates the leader's key leads, for as long as the
/// lease on it lasts. Calls block, and throw `Error` as `Client`'s do.
class Election {
 public:
  /// One with no address, such as an import, is not listed among the managers. One that has been
  /// in a cluster gives its `certificate`, and then neither founds nor joins another.
  Election(const Target& target, Member self, std::string certificate = {});
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;
  /// Resigns, so that the next leader need not wait for the lease.
  ~Election();

  /// Renews its term or else stands, if nobody leads. It is to be called several times a second.
  Roster take_part();
  /// Only looks.
  Roster observe();
  /// Its latest, which may be over. Null if it has had none.
  const std::shared_ptr<Term>& term() const { return term_; }

 private:
  void found();
  void check_membership(const Roster& roster);
  /// Returns whether it had to.
  bool enlist(const Roster& roster);
  void stand(const std::string& realm);
  void resign();

  std::unique_ptr<Client> client_;
  Member self_;
  std::string certificate_;
  std::chrono::steady_clock::time_point next_enlistment_;
  std::int64_t lease_ = 0;
  std::shared_ptr<Term> term_;
};

/// Keeps taking part in the election, on a thread of its own, so that no amount of work on the
/// manager's loop costs it its lease.
class Campaign {
 public:
  /// How things stand after a round.
  struct News {
    Roster roster;  ///< The last that could be read.
    std::shared_ptr<Term> term;
    std::optional<Error> trouble;
    bool may_pass = true;  ///< The trouble, with no change to this manager's options.
  };

  /// `tell` is called on that thread. Throws `Error` if one of the target's files cannot be used.
  Campaign(const Target& target, Member self, std::string certificate,
           std::function<void(const News&)> tell);

 private:
  void run(const std::stop_token& stop);

  Election election_;
  std::function<void(const News&)> tell_;
  std::jthread thread_;
};

}  // namespace heddle::etcd
