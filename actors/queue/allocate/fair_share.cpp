#include "actors/queue/allocate/fair_share.hpp"

#include <fmt/format.h>

#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"

namespace heddle {

void FairShare::observe(User& user, TimePoint now) const {
  if (user.asking_applications == 0 || !user.used().is_zero()) {
    user.unserved_since.reset();
  } else if (!user.unserved_since) {
    user.unserved_since = now;
  }
  user.overdue = user.unserved_since && now - *user.unserved_since >= config().usage_patience;
}

// What a user holds counts in advance, for as long as tasks usually run. Otherwise whoever is
// lightest by a hair would get all the room that comes free at one moment.
FairShare::Dominant FairShare::dominant_usage(const User& user) const {
  using Seconds = std::chrono::duration<double>;
  const auto advance = std::max(Seconds{ledger_.usual_run()}, Seconds{1}).count();
  const auto& kinds = ledger_.kinds();
  const auto recent = recent_.by_user.find(user.name);
  const auto held = user.used();

  Dominant dominant;
  for (Lane lane = 0; lane < kinds.size(); ++lane) {
    const auto total = kinds.amount(lane, ledger_.calculator().total[lane]);
    auto seconds = kinds.amount(lane, held[lane]) * advance;
    if (recent != recent_.by_user.end()) seconds += amount_of(recent->second, kinds.name(lane));
    if (total > 0 && seconds / total > dominant.share) dominant = {lane, seconds / total};
  }
  return dominant;
}

double FairShare::of(const User& user) const {
  constexpr double first = -1;
  constexpr float lightest = 1e-6F;
  return user.overdue ? first : dominant_usage(user).share / std::max(user.weight, lightest);
}

std::string FairShare::describe(const User& user) const {
  const auto dominant = dominant_usage(user);
  if (dominant.share == 0) return fmt::format("{} has used nothing", printable(user.name));
  const std::chrono::seconds time{std::llround(std::ceil(dominant.share))};
  return fmt::format(
      "{} counts as having had all {} for {}", printable(user.name),
      ledger_.kinds().describe(dominant.lane, ledger_.calculator().total[dominant.lane]),
      format_duration(time));
}

std::string FairShare::explain(const User& ahead, const User& behind) const {
  if (ahead.overdue) {
    return fmt::format("user {} has had nothing for the queue's usage_patience of {}",
                       printable(ahead.name), format_duration(config().usage_patience));
  }
  return fmt::format(
      "the queue favours those who have used least lately (usage_half_life {}): {}, and {}",
      format_duration(config().usage_half_life), describe(ahead), describe(behind));
}

}  // namespace heddle
