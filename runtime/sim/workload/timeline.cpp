#include "runtime/sim/workload/timeline.hpp"

#include <algorithm>
#include <cmath>

namespace heddle::workload {
namespace {

constexpr std::int64_t most_steps = 512;

void add(Levels& sum, const Levels& levels, double times) {
  for (std::size_t at = 0; at < sum.size(); ++at) sum[at] += levels[at] * times;
}

}  // namespace

// A peak must last: within one instant, a task may start before the end of another is known.
void Timeline::advance(Span now) {
  if (now <= now_) return;
  peaks_ = peaks();
  while (now > step_ * most_steps) widen();
  for (const auto levels = present(); now_ < now;) {
    const auto index = now_ / step_;
    const auto until = std::min(now, step_ * (index + 1));
    areas_.resize(index + 1);
    add(areas_.back(), levels, static_cast<double>((until - now_).count()));
    now_ = until;
  }
}

void Timeline::change(std::size_t gauge, double amount) {
  thousandths_.at(gauge) += std::llround(amount * 1000);
}

void Timeline::widen() {
  std::vector<Levels> merged((areas_.size() + 1) / 2);
  for (std::size_t at = 0; at < areas_.size(); ++at) add(merged[at / 2], areas_[at], 1);
  areas_ = std::move(merged);
  step_ *= 2;
}

Levels Timeline::present() const {
  Levels levels{};
  std::ranges::transform(thousandths_, levels.begin(),
                         [](auto amount) { return static_cast<double>(amount) / 1000; });
  return levels;
}

Levels Timeline::peaks() const {
  auto levels = present();
  for (std::size_t at = 0; at < levels.size(); ++at) levels[at] = std::max(levels[at], peaks_[at]);
  return levels;
}

Levels Timeline::means() const {
  Levels means{};
  for (const auto& area : areas_) add(means, area, 1 / static_cast<double>(now_.count()));
  return means;
}

std::vector<Levels> Timeline::steps() const {
  std::vector<Levels> steps;
  for (Span begins{0}; const auto& area : areas_) {
    const auto length = std::min(step_, now_ - begins);
    add(steps.emplace_back(), area, 1 / static_cast<double>(length.count()));
    begins += step_;
  }
  return steps;
}

}  // namespace heddle::workload
