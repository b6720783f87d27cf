#include "actors/queue/admit/time_limits.hpp"

#include <fmt/format.h>

#include "heddle/error.hpp"
#include "protocol/model/amounts.hpp"

namespace heddle {
namespace {

using std::chrono::milliseconds;

Timing timing_of(const Ledger& ledger, milliseconds limit, bool exempt) {
  Timing timing{.limit = limit, .exempt = exempt};
  if (limit.count() > 0) timing.lifetime = limit + ledger.config().kill_grace;
  return timing;
}

std::string describe_excess(const QueueConfig& queue, milliseconds limit) {
  return fmt::format("{} is above the maximum_time of queue {}, which is {}",
                     limit.count() > 0 ? format_duration(limit) : "unlimited time", queue.path,
                     format_duration(queue.maximum_time.value()));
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
  throw Error{describe_excess(queue, limit) + "; ask for less with --time"};
}

Timing timing_for(const Ledger& ledger, QueueId leaf, const Submission& submission) {
  if (!submission.job) return {.exempt = true};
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
    return Reason{Reason::Kind::time_limit,
                  fmt::format("Its limit of {}; lower it with heddle update {} --time",
                              describe_excess(queue, timing.limit), app)};
  }
  if (!timing.by_default) return std::nullopt;
  return Reason{Reason::Kind::time_limit,
                fmt::format("Its tasks are limited to {}, the {} of queue {}; with a shorter "
                            "--time they may fit in sooner",
                            format_duration(timing.limit),
                            queue.default_time ? "default_time" : "maximum_time", queue.path)};
}

}  // namespace heddle
