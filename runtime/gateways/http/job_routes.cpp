#include <array>
#include <ranges>

#include "runtime/client/forms/json_reports.hpp"
#include "runtime/client/forms/shards.hpp"
#include "runtime/client/forms/values.hpp"
#include "runtime/client/forms/warnings.hpp"
#include "runtime/gateways/http/routes.hpp"
#include "runtime/gateways/http/submission.hpp"

namespace heddle::http {
namespace {

JobId id_in(const Context& context, const Exchange& exchange) {
  return job_in(context, exchange).summary().id;
}

// Pages go by job and not by place, since jobs come and go between them.
void list(const Context&, Exchange& exchange) {
  const wire::ListJobs request{
      exchange.flag("all"),
      {exchange.parsed("state", parse_states).value_or(std::vector<State>{}),
       exchange.text("user").value_or(""), exchange.text("queue").value_or(""),
       exchange.text("search").value_or("")},
      exchange.whole("before"),
      static_cast<std::uint32_t>(exchange.limit())};
  exchange.ask<wire::JobList>(request, [](Exchange& self, wire::JobList page) {
    std::optional<std::pair<std::string, std::uint64_t>> next;
    if (page.more && !page.jobs.empty()) next = {"before", page.jobs.front().id};
    std::ranges::reverse(page.jobs);
    self.answer_page(as_json(page.jobs, Audience::http), page.total, next);
  });
}

/// With one more, if the job got less than the `priority` that was asked.
std::vector<std::string> with_cap(std::vector<std::string> warnings, const Store& store, JobId job,
                                  std::optional<int> priority) {
  const auto found = store.jobs().find(job);
  if (found == store.jobs().end()) return warnings;
  if (auto warning = capped_priority(found->second.summary(), priority))
    warnings.push_back(std::move(*warning));
  return warnings;
}

void hand_in(const Store& store, Exchange& exchange, JobDraft draft) {
  const auto answer = [&store, priority = draft.spec.priority, warnings = draft.warnings](
                          Exchange& self, wire::Submitted accepted) {
    self.answer_json(
        {{"job", accepted.job}, {"warnings", with_cap(warnings, store, accepted.job, priority)}},
        status::created);
  };
  exchange.ask<wire::Submitted>(wire::Submit{std::move(draft.spec)}, answer);
}

void submit(const Context& context, Exchange& exchange) {
  auto draft = read_submission(parse_object(exchange.bytes()));
  if (!names_places(draft.spec) && !may_name_hosts(draft.spec, draft.shard_source))
    return hand_in(context.manager.store, exchange, std::move(draft));
  survey(context, exchange.later([&context, draft = std::move(draft)](
                                     Exchange& self, const wire::ClusterStatus& cluster) {
    auto checked = draft;
    std::ranges::copy(check_shard_hosts(draft.spec, draft.shard_source, cluster.nodes),
                      std::back_inserter(checked.warnings));
    std::ranges::copy(misspelt_places(draft.spec, cluster.nodes),
                      std::back_inserter(checked.warnings));
    hand_in(context.manager.store, self, std::move(checked));
  }));
}

void show_now(const Context& context, Exchange& exchange) {
  context.manager.listing.summarise(
      {id_in(context, exchange)}, exchange.later([](Exchange& self, const auto& jobs) {
        if (jobs.empty()) throw Refusal{status::not_found, "the job has just been forgotten"};
        self.answer({.body = as_json(jobs.front(), Audience::http)});
      }));
}

void show(const Context& context, Exchange& exchange) {
  const auto job = id_in(context, exchange);
  if (exchange.patience().count() == 0) return show_now(context, exchange);
  exchange.ask<JobSummary>(wire::Await{job}, [](Exchange& self, const JobSummary& ended) {
    self.answer({.body = as_json(ended, Audience::http)});
  });
  exchange.failing_that(context.manager.loop, std::bind_front(show_now, std::cref(context)));
}

void why(const Context& context, Exchange& exchange) {
  exchange.ask<wire::Reasons>(wire::Why{id_in(context, exchange)},
                              [](Exchange& self, const wire::Reasons& found) {
                                self.answer({.body = as_json(found.reasons, Audience::http)});
                              });
}

void update(const Context& context, Exchange& exchange) {
  const auto job = id_in(context, exchange);
  const auto body = exchange.object({"priority", "time"});
  const Revision revision{member(body, "priority", parse_priority),
                          member(body, "time", parse_time_limit)};
  if (!revision.priority && !revision.time_limit)
    throw Error{"there is nothing to change; give time or priority"};
  exchange.ask<wire::Done>(
      wire::Revise{job, revision}, [&context, job, revision](Exchange& self, wire::Done) {
        const auto warnings = with_cap({}, context.manager.store, job, revision.priority);
        if (warnings.empty()) return self.answer({.status = status::no_content});
        self.answer_json({{"warnings", warnings}});
      });
}

void cancel(const Context& context, Exchange& exchange) {
  const auto job = id_in(context, exchange);
  auto tasks = member(exchange.object({"task"}), "task", parse_tasks);
  if (!tasks) return exchange.order(wire::Cancel{job});
  exchange.order(wire::CancelTasks{job, std::move(*tasks)});
}

void retry(const Context& context, Exchange& exchange) {
  const auto job = id_in(context, exchange);
  const auto body = exchange.object({"failed", "cancelled", "task"});
  const Retry which{member(body, "failed", parse_switch).value_or(body.empty()),
                    member(body, "cancelled", parse_switch).value_or(body.empty()),
                    member(body, "task", parse_tasks).value_or(std::vector<TaskRange>{})};
  exchange.ask<wire::Retried>(wire::RetryTasks{job, which},
                              [job](Exchange& self, wire::Retried retried) {
                                self.answer({.body = retried_as_json(job, retried.tasks)});
                              });
}

template <bool Held>
void hold(const Context& context, Exchange& exchange) {
  const auto job = id_in(context, exchange);
  exchange.object({});
  exchange.order(wire::Hold{job, Held});
}

constexpr auto job_table = std::to_array<Route>({
    {"GET", "jobs", "all state user queue search before limit", list},
    {"POST", "jobs", "", submit},
    {"GET", "jobs/*", "wait", show},
    {"PATCH", "jobs/*", "", update},
    {"GET", "jobs/*/why", "", why},
    {"POST", "jobs/*/cancel", "", cancel},
    {"POST", "jobs/*/retry", "", retry},
    {"POST", "jobs/*/hold", "", hold<true>},
    {"POST", "jobs/*/release", "", hold<false>},
});

}  // namespace

std::span<const Route> job_routes() { return job_table; }

const JobRecord& job_in(const Context& context, const Exchange& exchange) try {
  return context.manager.record_of(parse_job_id(exchange.operand(0)));
} catch (const Error& fault) {
  throw Refusal{status::not_found, fault};
}

}  // namespace heddle::http
