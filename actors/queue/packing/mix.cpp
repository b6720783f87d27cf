#include "actors/queue/packing/mix.hpp"

#include <algorithm>

#include "protocol/model/attempt.hpp"

namespace heddle {
namespace {

/// One sweep, however large, must not make the cluster forget all other work.
constexpr std::int64_t most_per_job = 256;
/// At this many tasks all counts are halved, so the mix follows the work and stays bounded.
constexpr std::int64_t remembered = 32'768;
/// A shape is common if it has one task in this many, which also bounds how many are.
constexpr std::int64_t rarest = 500;
/// A revision voids every remembered score, so it waits until one task in this many is new.
constexpr std::int64_t staleness = 16;
/// A few tasks say little, so some that want a whole GPU are always expected.
constexpr std::int64_t presumed_whole = 8;

}  // namespace

bool Mix::note(const Shape& shape, std::int64_t tasks) {
  if (shape.gpus == 0) return false;
  const auto counted = std::min(tasks, most_per_job);
  counts_[shape] += counted;
  total_ += counted;
  since_revision_ += counted;
  if (total_ >= remembered) fade();
  if (since_revision_ * staleness < total_) return false;
  revise();
  return true;
}

void Mix::fade() {
  total_ = 0;
  for (auto& [shape, count] : counts_) total_ += count /= 2;
  std::erase_if(counts_, [](const auto& entry) { return entry.second == 0; });
}

void Mix::revise() {
  since_revision_ = 0;
  common_ = {{Shape{.gpus = 1, .each = whole_device}, presumed_whole}};
  for (const auto& [shape, count] : counts_) {
    if (count * rarest >= total_) common_.push_back({shape, count});
  }
}

}  // namespace heddle
