#include "runtime/sim/workload/stats.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "protocol/model/text.hpp"

namespace heddle::workload {
namespace {

constexpr std::int64_t most_steps = 512;

void add(Levels& sum, const Levels& levels, double times) {
  for (std::size_t at = 0; at < sum.size(); ++at) sum[at] += levels[at] * times;
}

constexpr std::array<std::uint32_t, 7> size_bounds{0, 1, 2, 20, 100, 1000, limits::tasks_per_job};

double in_seconds(Span span) { return std::chrono::duration<double>{span}.count(); }

double mean_of(double sum, std::int64_t count) {
  return count == 0 ? 0 : sum / static_cast<double>(count);
}

Levels size_of(const Job& job) { return {job.cpus, static_cast<double>(job.memory_mb), job.gpus}; }

/// By nearest rank, so each is a wait that some job had.
std::vector<double> percentiles_of(std::vector<double> values) {
  std::ranges::sort(values);
  std::vector<double> percentiles;
  for (std::size_t percent = 0; percent <= 100 && !values.empty(); ++percent) {
    const auto rank = (percent * values.size() + 99) / 100;
    percentiles.push_back(values[std::max<std::size_t>(rank, 1) - 1]);
  }
  return percentiles;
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

Stats::Stats(std::span<const Node> nodes) : nodes_{nodes.size()} {
  for (const auto& node : nodes) {
    capacity_[gauge::cpus] += node.cpus;
    capacity_[gauge::memory] += static_cast<double>(node.memory_mb);
    capacity_[gauge::gpus] += node.gpus;
  }
}

void Stats::on_refused(const Job& job, const std::string& why) {
  ++counts_.submitted;
  if (++counts_.refused == 1) first_refusal_ = fmt::format("{}: {}", quote(job.name), why);
}

void Stats::on_update(const Job& job, const JobUpdate& update, Span now) {
  timeline_.advance(now);
  const auto& summary = update.standing.summary;
  const auto known = live_.find(summary.id);
  auto& live = known == live_.end() ? admit(job, summary, now) : known->second;
  for (const auto& record : update.attempts) note_attempt(live, record.attempt.status, now);
  note_counts(live, summary.counts, now);
  if (!is_final(summary.state)) return;
  note_end(live, summary.state, now);
  live_.erase(summary.id);
}

Stats::Live& Stats::admit(const Job& job, const JobSummary& summary, Span now) {
  ++counts_.submitted;
  std::ranges::transform(asked_, size_of(job), asked_.begin(), std::plus{});
  auto& live =
      live_[summary.id] = {.job = &job, .queue = &queues_[summary.queue], .submitted = now};
  ++live.queue->results.jobs;
  if (job.replicas > 0) {
    const auto* most = std::ranges::lower_bound(size_bounds, job.tasks);
    live.size = &sizes_.try_emplace(*most, Size{{*std::prev(most) + 1, *most}}).first->second;
    ++live.size->results.jobs;
  }
  return live;
}

void Stats::note_attempt(Live& live, const TaskStatus& task, Span now) {
  if (task.state == State::preempted) ++live.queue->results.preemptions;
  if (task.state != State::running) return;
  ++tasks_started_;
  if (live.size != nullptr) ++live.size->results.tasks.at(static_cast<std::size_t>(task.locality));

  if (std::exchange(live.started, true)) return;
  const auto wait = in_seconds(now - live.submitted);
  live.queue->waits.push_back(wait);
  if (live.size == nullptr) return;
  live.size->results.mean_wait += wait;
  ++live.size->started;
}

void Stats::note_counts(Live& live, const TaskCounts& counts, Span now) {
  charge(live, now, live.queue->results);
  live.charged = now;
  const auto more_running = counts.running - std::exchange(live.running, counts.running);
  const auto size = size_of(*live.job);
  for (const auto kind : {gauge::cpus, gauge::memory, gauge::gpus})
    timeline_.change(kind, size[kind] * static_cast<double>(more_running));

  const auto more_waiting = counts.pending() - std::exchange(live.pending, counts.pending());
  timeline_.change(gauge::waiting, static_cast<double>(more_waiting));
  waiting_ += more_waiting;
  if (live.size != nullptr) waiting_for_blocks_ += more_waiting;
}

void Stats::charge(const Live& live, Span now, QueueResults& queue) {
  const auto task_hours = static_cast<double>(live.running) * in_seconds(now - live.charged) / 3600;
  queue.cpu_hours += task_hours * live.job->cpus;
  queue.gpu_hours += task_hours * live.job->gpus;
}

void Stats::note_end(const Live& live, State state, Span now) {
  if (state == State::succeeded) {
    ++counts_.succeeded;
  } else if (state == State::cancelled) {
    ++counts_.turned_away;
  } else {
    ++counts_.timed_out;
  }
  if (live.size == nullptr) return;
  live.size->results.mean_duration += in_seconds(now - live.submitted);
  ++live.size->ended;
}

bool Stats::has_started(JobId job) const {
  const auto found = live_.find(job);
  return found == live_.end() || found->second.started;
}

std::optional<JobId> Stats::first_waiting() const {
  for (const auto& [id, live] : live_) {
    if (live.running == 0) return id;
  }
  return std::nullopt;
}

std::vector<QueueResults> Stats::queue_results() const {
  std::map<const Queue*, std::size_t> places;
  std::vector<QueueResults> all;
  for (const auto& [path, queue] : queues_) {
    places[&queue] = all.size();
    auto& results = all.emplace_back(queue.results);
    results.path = path;
    results.started = std::ssize(queue.waits);
    results.mean_wait =
        mean_of(std::accumulate(queue.waits.begin(), queue.waits.end(), 0.0), results.started);
    results.wait_percentiles = percentiles_of(queue.waits);
  }
  for (const auto& [id, live] : live_) charge(live, timeline_.now(), all[places.at(live.queue)]);
  return all;
}

Results Stats::results() const {
  Results results{.nodes = nodes_,
                  .seconds = in_seconds(timeline_.now()),
                  .jobs = counts_,
                  .tasks_started = tasks_started_,
                  .queues = queue_results(),
                  .step = in_seconds(timeline_.step()),
                  .timeline = timeline_.steps()};
  for (const auto& [id, live] : live_)
    ++(live.running > 0 ? results.jobs.running : results.jobs.waiting);

  for (const auto kind : {gauge::cpus, gauge::memory, gauge::gpus}) {
    const auto all = capacity_[kind];
    if (all == 0 || asked_[kind] == 0) continue;
    results.utilisation.push_back({kind, all, timeline_.means()[kind] / all,
                                   timeline_.peaks()[kind] / all, timeline_.present()[kind] / all});
  }
  for (const auto& [most, size] : sizes_) {
    if (size.started == 0) continue;
    auto& row = results.locality.emplace_back(size.results);
    row.mean_wait = mean_of(row.mean_wait, size.started);
    row.mean_duration = mean_of(row.mean_duration, size.ended);
  }
  return results;
}

}  // namespace heddle::workload
