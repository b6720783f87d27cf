#pragma once

#include "runtime/manager/jobs/submissions.hpp"

namespace heddle {

/// Runs ended tasks again, whether or not their job has ended too.
class JobRetries {
 public:
  JobRetries(ManagerCore& core, JobRecorder& recorder, JobSubmissions& submissions)
      : core_{core}, recorder_{recorder}, submissions_{submissions}, inbox_{core.actors} {}

  /// Throws `Error` to refuse, or answers.
  void retry(const Identity& caller, wire::RetryTasks request, const Reply& reply);

 private:
  TaskSet tasks_of(const wire::RetryTasks& request) const;
  void rerun(const Identity& caller, const wire::RetryTasks& request, const Reply& reply);
  void reopen(const Identity& caller, JobId id, const Rerun& change, const Reply& reply);

  ManagerCore& core_;
  JobRecorder& recorder_;
  JobSubmissions& submissions_;
  Inbox inbox_;
};

/// Throws `Error` if the job has an outside owner. `deed` reads like "be held".
void refuse_if_application(const JobRecord& job, std::string_view deed);

}  // namespace heddle
