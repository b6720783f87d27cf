#include "runtime/manager/election/campaign.hpp"

#include <condition_variable>

namespace heddle::etcd {
namespace {

constexpr std::chrono::milliseconds pause_between_rounds{300};

}  // namespace

Campaign::Campaign(const Target& target, Member self, std::string certificate,
                   std::function<void(const News&)> tell)
    : election_{target, std::move(self), std::move(certificate)},
      tell_{std::move(tell)},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void Campaign::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  for (News news; !stop.stop_requested();) {
    try {
      news.roster = election_.take_part();
      news.trouble.reset();
    } catch (const Error& fault) {
      news.trouble = fault;
      news.may_pass = fault.kind() == Error::Kind::unreachable ||
                      dynamic_cast<const QuotaSpent*>(&fault) != nullptr;
    }
    news.term = election_.term();
    tell_(news);
    std::unique_lock lock{mutex};
    stopped.wait_for(lock, stop, pause_between_rounds, [] { return false; });
  }
}

}  // namespace heddle::etcd
