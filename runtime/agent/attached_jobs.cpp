#include "runtime/agent/attached_jobs.hpp"

#include "protocol/model/limits.hpp"

namespace heddle {
namespace {

constexpr auto renewal_period = limits::attachment_time / 6;
constexpr int most_silences = 2;

}  // namespace

void AttachedJobs::note(std::uint64_t epoch, JobId job) {
  silences_[{epoch, job}] = 0;
  if (!next_renewal_.is_pending()) next_renewal_ = loop_.after(renewal_period, [this] { renew(); });
}

void AttachedJobs::renew() {
  for (auto& [job, silences] : silences_) {
    launcher_.renew_attachment(job);
    silences = connected_ ? silences + 1 : 0;
  }
  std::erase_if(silences_, [](const auto& entry) { return entry.second > most_silences; });
  if (!silences_.empty()) next_renewal_ = loop_.after(renewal_period, [this] { renew(); });
}

}  // namespace heddle
