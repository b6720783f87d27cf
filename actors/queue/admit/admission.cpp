#include "actors/queue/admit/admission.hpp"

#include "protocol/model/causes.hpp"

namespace heddle {
namespace {

std::int64_t most_in_leaf(const Ledger& ledger, const Queue& leaf) {
  if (leaf.config->maximum_applications) return *leaf.config->maximum_applications;
  const auto& config = ledger.config();
  const bool per_queue = config.maximum_applications_per_queue > 0;
  const auto base =
      per_queue ? std::min(config.maximum_applications, config.maximum_applications_per_queue)
                : config.maximum_applications;
  const bool absolute = std::holds_alternative<Amounts>(leaf.config->partitions.at("").capacity);
  if (!ledger.rules().divides_application_limit || (per_queue && !absolute)) return base;

  float fraction = 0;
  for (const auto& share : leaf.shares) fraction = std::max(fraction, share.guaranteed_fraction);
  return static_cast<std::int64_t>(static_cast<float>(base) * fraction);
}

std::int64_t most_for_user(const QueueConfig& leaf, std::int64_t in_leaf) {
  if (leaf.user_limit_factor == -1) return in_leaf;
  const auto share = static_cast<float>(in_leaf) * (leaf.minimum_user_percent / 100);
  const auto most = share * leaf.user_limit_factor;
  return most >= static_cast<float>(in_leaf) ? in_leaf : static_cast<std::int64_t>(most);
}

}  // namespace

std::optional<Error> application_limit_reached(const Ledger& ledger, QueueId leaf, const User* user,
                                               const std::string& name) {
  const auto& queue = ledger.queues()[leaf];
  if (const auto most = ledger.config().maximum_applications;
      ledger.queues()[root_queue].applications >= most) {
    return make_error("application_limit", most, std::nullopt, std::nullopt);
  }
  const auto in_leaf = most_in_leaf(ledger, queue);
  if (in_leaf == 0) return make_error("queue_takes_no_jobs", queue.path());
  if (queue.applications >= in_leaf)
    return make_error("application_limit", in_leaf, queue.path(), std::nullopt);
  const auto most = most_for_user(*queue.config, in_leaf);
  if ((user ? user->applications : 0) < most) return std::nullopt;
  return make_error("application_limit", most, queue.path(), name);
}

MasterLimits master_limits(const Ledger& ledger, QueueId leaf, const SchedulerApp& app,
                           const Resource& seen, std::int64_t active_users) {
  const auto& calculator = ledger.calculator();
  const auto& config = *ledger.queues()[leaf].config;
  const auto& share = ledger.share(leaf, app.master_partition);
  const bool use_seen =
      app.master_partition == unlabelled && calculator.fits(share.guarantee, seen);
  const auto in_leaf =
      calculator.scale_up(use_seen ? seen : share.guarantee, share.master_fraction);

  const auto even =
      std::max(config.minimum_user_percent / 100, fdiv(1, std::max<std::int64_t>(active_users, 1)));
  const auto entitlement = std::min(even * app.user->weight, 1.0F);
  const auto fraction = config.user_limit_factor == -1
                            ? share.master_fraction
                            : share.master_fraction * entitlement * config.user_limit_factor;
  return {in_leaf, calculator.lesser(calculator.scale_up(share.guarantee, fraction), in_leaf)};
}

}  // namespace heddle
