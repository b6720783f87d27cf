// The part of `JobDesk` that says why jobs wait.

#include <ranges>

#include <caf/send.hpp>
#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/manager/job_desk.hpp"

namespace heddle {
namespace {

constexpr std::chrono::seconds period_of_reasons{10};

}  // namespace

void JobDesk::list(bool all, Reply reply) {
  const auto remembered = std::views::keys(store_.jobs());
  list(all ? std::vector<JobId>{remembered.begin(), remembered.end()} : live_ids(),
       [all, reply = std::move(reply)](std::vector<JobSummary> jobs) {
         std::erase_if(jobs, [all](const JobSummary& job) { return !all && is_final(job.state); });
         reply(wire::JobList{std::move(jobs)});
       });
}

void JobDesk::list(const std::vector<JobId>& jobs,
                   std::function<void(std::vector<JobSummary>)> then) {
  gather_reasons(jobs, Detail::chief_reason, [this, jobs, then = std::move(then)](Reasons reasons) {
    std::vector<JobSummary> list;
    for (const auto id : jobs) {
      const auto record = store_.jobs().find(id);
      if (record == store_.jobs().end()) continue;  // Forgotten since.
      auto& job = list.emplace_back(record->second.summary());
      const auto found = reasons.find(id);
      if (found != reasons.end() && !found->second.empty() && is_held_back(job)) {
        job.waiting = std::move(found->second.front());
      }
    }
    then(std::move(list));
  });
}

void JobDesk::explain(JobId job, Answer reply) {
  gather_reasons({job}, Detail::all,
                 [job, lost = lost_nodes_of(job), reply = std::move(reply)](Reasons reasons) {
                   if (lost) reasons[job].push_back(*lost);
                   reply(wire::Reasons{std::move(reasons[job])});
                 });
}

std::optional<Reason> JobDesk::lost_nodes_of(JobId job) const {
  std::vector<std::string> lost;
  std::ranges::copy_if(record_of(job).nodes(), std::back_inserter(lost),
                       [this](const std::string& node) { return nodes_.is_lost(node); });
  if (lost.empty()) return std::nullopt;
  return Reason{Reason::Kind::lost_node,
                fmt::format("Nothing is heard from {}, where it has tasks. They count as running "
                            "until the node returns, its timeout passes or an admin runs heddle "
                            "forget",
                            enumerate(lost, "and"))};
}

std::optional<Reason> JobDesk::failing_nodes_of(JobId job) const {
  const auto live = live_.find(job);
  if (live == live_.end() || live->second.exclusions.empty()) return std::nullopt;
  const auto& exclusions = live->second.exclusions;
  std::vector<std::string> nodes;
  std::ranges::transform(exclusions, std::back_inserter(nodes), &Exclusion::node);
  return Reason{
      Reason::Kind::failing_node,
      fmt::format("It stays off {} for a while, as long as it has other nodes. On {}: {}",
                  enumerate(nodes, "and"), nodes.front(), printable(exclusions.front().cause))};
}

void JobDesk::gather_reasons(const std::vector<JobId>& jobs, Detail detail,
                             std::function<void(Reasons)> then) {
  Reasons reasons;
  msg::Explain question{.detail = detail};
  for (const auto id : jobs) {
    const auto& job = record_of(id).summary();
    if (!is_held_back(job)) continue;
    if (auto reason = own_reason(job)) {
      reasons[id] = {std::move(*reason)};
      continue;
    }
    question.apps.push_back(id);
    if (auto reason = failing_nodes_of(id)) reasons[id] = {std::move(*reason)};
  }
  question.answer = [reasons = std::move(reasons),
                     then = std::move(then)](std::vector<Explained> explained) mutable {
    for (auto& each : explained) {
      auto& all = reasons[each.app];
      all.insert(all.begin(), each.reasons.begin(), each.reasons.end());
    }
    then(std::move(reasons));
  };
  caf::anon_send(root_, std::move(question));
}

bool JobDesk::is_held_back(const JobSummary& job) const {
  return job.counts.pending() > 0 || (store_.fault() && !is_final(job.state));
}

/// Why the job asks for nothing or gets nowhere, which the queues cannot know.
std::optional<Reason> JobDesk::own_reason(const JobSummary& job) const {
  if (const auto fault = store_.fault()) {
    return Reason{Reason::Kind::store,
                  fmt::format("No task starts and no result is final while {}", *fault)};
  }
  if (!job.held_by.empty()) {
    return Reason{Reason::Kind::held,
                  fmt::format("{} has put it on hold; heddle release {} lets it go on",
                              printable(job.held_by), job.id)};
  }
  const auto& live = live_.at(job.id);
  if (!live.predecessors.empty()) {
    std::vector<std::string> ids;
    ids.reserve(live.predecessors.size());
    for (const auto id : live.predecessors) ids.push_back(std::to_string(id));
    return Reason{Reason::Kind::dependency,
                  fmt::format("Waiting for job{} {} to succeed", ids.size() > 1 ? "s" : "",
                              enumerate(ids, "and"))};
  }
  if (const auto& gang = record_of(job.id).job().standing.gang; gang.stopped_by) {
    return Reason{Reason::Kind::gang,
                  fmt::format("Task {} has ended early, so the gang's other members are stopping",
                              gang.stopped_by->index)};
  }
  if (live.backing_off >= job.counts.pending()) {
    return Reason{Reason::Kind::backoff,
                  fmt::format("Its tasks have been lost more than once, so they wait a few seconds "
                              "before the next try; heddle show {} has the cause",
                              job.id)};
  }
  if (job.counts.running >= live.most_running) {
    return Reason{Reason::Kind::application_limit,
                  fmt::format("Its --max lets {} of its tasks run at once; the other {} start as "
                              "those end",
                              live.most_running, job.counts.pending())};
  }
  return std::nullopt;
}

void JobDesk::keep_logging_reasons() {
  if (live_.empty() || !log_.is_read() || next_log_of_reasons_.is_pending()) return;
  next_log_of_reasons_ = loop_.after(period_of_reasons, [this] { log_reasons(); });
}

// The numbers in a reason change all the time, so the log has a line only when its kind does.
void JobDesk::log_reasons() {
  keep_logging_reasons();
  gather_reasons(live_ids(), Detail::chief_reason, [this](const Reasons& all) {
    for (const auto& [id, reasons] : all) {
      const auto live = live_.find(id);
      if (reasons.empty() || live == live_.end()) continue;
      const auto& [kind, message, cause] = reasons.front();
      if (std::exchange(live->second.logged_reason, kind) == kind) continue;
      log_.info(fmt::format("job {} waits: {}", id, printable(message)));
    }
  });
}

}  // namespace heddle
