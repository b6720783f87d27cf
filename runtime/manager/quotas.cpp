#include "runtime/manager/quotas.hpp"

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"

namespace heddle {
namespace {

std::size_t bytes_of(const std::string& text) { return sizeof(std::string) + text.size(); }

std::size_t bytes_of(const std::vector<std::string>& texts) {
  std::size_t bytes = sizeof(std::vector<std::string>);
  for (const auto& text : texts) bytes += bytes_of(text);
  return bytes;
}

std::size_t bytes_of(const JobSpec& job) {
  auto bytes = bytes_of(job.command) + bytes_of(job.cwd) + bytes_of(job.bitstream) +
               bytes_of(job.prefer) + bytes_of(job.require) + bytes_of(job.avoid) +
               job.after.size() * sizeof(JobId);
  for (const auto& [name, value] : job.env) bytes += bytes_of(name) + bytes_of(value);
  for (const auto& [argument, hosts] : job.each) bytes += bytes_of(argument) + bytes_of(hosts);
  return bytes;
}

}  // namespace

void Quotas::check(const std::string& user, const JobSpec& job) const {
  const auto found = users_.find(user);
  const auto use = found == users_.end() ? Use{} : *found->second;
  if (use.jobs >= limits::unfinished_jobs_per_user) {
    throw Error{fmt::format("user {} is at the limit of {} unfinished jobs; wait for some to end",
                            quote(user), limits::unfinished_jobs_per_user)};
  }
  if (use.bytes + bytes_of(job) > limits::unfinished_bytes_per_user) {
    throw Error{fmt::format(
        "the arguments and environments of user {}'s unfinished jobs would pass {} MiB; wait for "
        "some to end",
        quote(user), limits::unfinished_bytes_per_user / limits::mib)};
  }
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
