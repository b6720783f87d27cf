#pragma once

#include <map>
#include <memory>

#include "runtime/gateways/yarn/manager/ask_book.hpp"
#include "runtime/gateways/yarn/manager/context.hpp"

namespace heddle::yarn {

/// Serves application masters. What it holds is not stored: a new manager has each of them register
/// again, whereupon they repeat their requests.
class MasterService {
 public:
  explicit MasterService(Context& context) : context_{context} {}

  void serve(const Call& call);

 private:
  struct Session {
    JobId job = 0;
    pb::AttemptId attempt;
    AskBook book;
    std::optional<pb::Allocated> last;    ///< For a master that did not hear it.
    std::vector<std::uint32_t> held;      ///< Granted on nodes that have yet to tell their port.
    std::weak_ptr<const void> heartbeat;  ///< The one that is under way.
  };

  struct Heartbeat {
    std::shared_ptr<Session> session;
    pb::Allocate request;
    Answer answer;
    pb::Allocated reply;
  };
  using Beat = std::shared_ptr<Heartbeat>;

  void enrol(const pb::AttemptId& attempt, const Call& call);
  void finish(const pb::AttemptId& attempt, const Call& call);
  void allocate(const pb::AttemptId& attempt, const Call& call);
  void ask(const Beat& beat, const ClusterView& view);
  void deliver(Heartbeat& beat, const Delivery& delivery);
  void add_grant(const JobRecord& job, std::uint32_t task, Heartbeat& beat) const;

  /// Throws unless that attempt is the one that may call.
  const JobRecord& job_of(const pb::AttemptId& attempt) const;
  /// Passes the request to the job's driver, if the attempt is still the present one.
  void tell(const pb::AttemptId& attempt, const Answer& answer, OwnerRequest request,
            const std::function<void(const Delivery&)>& then);
  void forget_ended();

  Context& context_;
  std::map<JobId, std::shared_ptr<Session>> sessions_;
  std::size_t sessions_after_sweep_ = 0;
};

}  // namespace heddle::yarn
