#include "runtime/manager/jobs/quotas.hpp"

#include "protocol/model/causes.hpp"
#include "protocol/model/limits.hpp"
#include "runtime/manager/store/spec_store.hpp"

namespace heddle {

void Quotas::check(const std::string& user, const JobSpec& job) const {
  if (use_of(user).jobs >= limits::unfinished_jobs_per_user)
    throw make_error("job_quota", user, limits::unfinished_jobs_per_user);
  check_growth(user, bytes_of(job));
}

void Quotas::check_growth(const std::string& user, std::size_t bytes) const {
  if (use_of(user).bytes + bytes <= limits::unfinished_bytes_per_user) return;
  throw make_error("memory_quota", user, limits::unfinished_bytes_per_user / limits::mib);
}

Quotas::Use Quotas::use_of(const std::string& user) const {
  const auto found = users_.find(user);
  return found == users_.end() ? Use{} : *found->second;
}

Quotas::Ticket Quotas::charge(const std::string& user, const JobSpec& job) {
  auto& use = users_[user];
  if (!use) use = std::make_shared<Use>();
  const auto bytes = bytes_of(job);
  ++use->jobs;
  use->bytes += bytes;
  return {use.get(), [use, bytes](void*) {
            --use->jobs;
            use->bytes -= bytes;
          }};
}

}  // namespace heddle
