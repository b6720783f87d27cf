#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/manager/election/target.hpp"
#include "runtime/manager/election/term.hpp"
#include "runtime/manager/store/records.hpp"

namespace heddle::etcd {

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
  std::optional<stored::Charter> charter;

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

}  // namespace heddle::etcd
