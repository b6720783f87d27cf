#include "actors/queue/admit/time_limits.hpp"

#include "protocol/model/causes.hpp"

namespace heddle {
namespace {

using std::chrono::milliseconds;

Timing timing_of(const Ledger& ledger, milliseconds limit, bool exempt) {
  Timing timing{.limit = limit, .exempt = exempt};
  if (limit.count() > 0) timing.lifetime = limit + ledger.config().kill_grace;
  return timing;
}

}  // namespace

bool is_above_maximum_time(const QueueConfig& queue, const Timing& timing) {
  return queue.maximum_time && !timing.exempt &&
         (timing.limit.count() == 0 || timing.limit > *queue.maximum_time);
}

Timing timing_for(const Ledger& ledger, QueueId leaf, milliseconds limit, bool exempt) {
  const auto& queue = *ledger.queues()[leaf].config;
  const auto timing = timing_of(ledger, limit, exempt);
  if (!is_above_maximum_time(queue, timing)) return timing;
  throw make_error("above_maximum_time", limit, queue.path, queue.maximum_time);
}

Timing timing_for(const Ledger& ledger, QueueId leaf, const Submission& submission) {
  const auto& queue = *ledger.queues()[leaf].config;
  const auto own = submission.job->time_limit;
  const auto usual = queue.default_time.value_or(queue.maximum_time.value_or(milliseconds{0}));
  const auto limit = submission.time_limit.value_or(own.count() > 0 ? own : usual);
  auto timing = is_judged(submission) ? timing_for(ledger, leaf, limit, submission.exempt)
                                      : timing_of(ledger, limit, submission.exempt);
  timing.by_default = own.count() == 0 && limit.count() > 0 && limit == usual;
  return timing;
}

std::optional<Reason> explain_timing(const QueueConfig& queue, AppId app, const Timing& timing) {
  if (is_above_maximum_time(queue, timing)) {
    return make_reason(Reason::Kind::time_limit, "time_limit_too_long", app, timing.limit,
                       queue.path, queue.maximum_time);
  }
  if (!timing.by_default) return std::nullopt;
  return make_reason(Reason::Kind::time_limit, "default_time_limit", timing.limit,
                     queue.default_time ? "default_time" : "maximum_time", queue.path);
}

}  // namespace heddle
