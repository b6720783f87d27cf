#include <array>
#include <ranges>

#include "protocol/model/text.hpp"
#include "runtime/client/forms/json_reports.hpp"
#include "runtime/client/forms/places.hpp"
#include "runtime/client/forms/priority.hpp"
#include "runtime/client/forms/shard_hosts.hpp"
#include "runtime/client/forms/values.hpp"
#include "runtime/gateways/http/routes.hpp"
#include "runtime/gateways/http/submission.hpp"

namespace heddle::http {
namespace {

class JobFilter {
 public:
  explicit JobFilter(const Exchange& exchange)
      : all_{exchange.flag("all")},
        states_{states_in(exchange)},
        user_{exchange.text("user")},
        queue_{exchange.text("queue")},
        search_{search_in(exchange)},
        number_{to_number<JobId>(search_)} {}

  bool passes(const JobSummary& job) const {
    return (states_ ? states_->contains(job.state) : all_ || !is_final(job.state)) &&
           (!user_ || job.user == *user_) && (!queue_ || is_within(job.queue, *queue_)) &&
           (job.id == number_ || mentions(job.name, search_) || mentions(job.user, search_) ||
            mentions(job.queue, search_) || mentions(job.application, search_));
  }

 private:
  /// `queue` is a path, with or without "root.", or a leaf's name.
  static bool is_within(std::string_view path, std::string_view queue) {
    const auto begins = [queue](std::string_view rest) {
      return rest.starts_with(queue) && (rest.size() == queue.size() || rest[queue.size()] == '.');
    };
    return begins(path) || begins(path.substr(path.find('.') + 1)) ||
           begins(path.substr(path.rfind('.') + 1));
  }

  bool all_;
  std::optional<std::set<State>> states_;
  std::optional<std::string> user_;
  std::optional<std::string> queue_;
  std::string search_;
  std::optional<JobId> number_;
};

JobId id_in(const Backstage& backstage, const Exchange& exchange) {
  return job_in(backstage, exchange).summary().id;
}

// Pages go by job and not by place, since jobs come and go between them.
void list(const Backstage& backstage, Exchange& exchange) {
  const JobFilter filter{exchange};
  const auto before = exchange.whole("before");
  const auto limit = exchange.limit();
  std::vector<JobId> page;
  std::size_t total = 0;
  std::optional<std::pair<std::string, std::uint64_t>> next;
  for (const auto& [id, record] : std::views::reverse(backstage.store.jobs())) {
    if (!filter.passes(record.summary())) continue;
    ++total;
    if (before && std::cmp_greater_equal(id, *before)) continue;
    if (page.size() < limit) {
      page.push_back(id);
    } else if (!next) {
      next = {"before", page.back()};
    }
  }
  backstage.summarise(page, exchange.later([total, next](Exchange& self, const auto& jobs) {
    self.answer_page(as_json(jobs), total, next);
  }));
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

void submit(const Backstage& backstage, Exchange& exchange) {
  auto draft = read_submission(parse_object(exchange.bytes()));
  if (!names_places(draft.spec) && !may_name_hosts(draft.spec, draft.shard_source))
    return hand_in(backstage.store, exchange, std::move(draft));
  backstage.surveyor.survey(exchange.later(
      [&backstage, draft = std::move(draft)](Exchange& self, const wire::ClusterStatus& cluster) {
        auto checked = draft;
        std::ranges::copy(check_shard_hosts(draft.spec, draft.shard_source, cluster.nodes),
                          std::back_inserter(checked.warnings));
        std::ranges::copy(misspelt_places(draft.spec, cluster.nodes),
                          std::back_inserter(checked.warnings));
        hand_in(backstage.store, self, std::move(checked));
      }));
}

void show_now(const Backstage& backstage, Exchange& exchange) {
  backstage.summarise({id_in(backstage, exchange)},
                      exchange.later([](Exchange& self, const auto& jobs) {
                        if (jobs.empty())
                          throw Refusal{status::not_found, "the job has just been forgotten"};
                        self.answer({.body = as_json(jobs.front())});
                      }));
}

void show(const Backstage& backstage, Exchange& exchange) {
  const auto job = id_in(backstage, exchange);
  if (exchange.patience().count() == 0) return show_now(backstage, exchange);
  exchange.ask<JobSummary>(wire::Await{job}, [](Exchange& self, const JobSummary& ended) {
    self.answer({.body = as_json(ended)});
  });
  exchange.failing_that(backstage.loop, std::bind_front(show_now, std::cref(backstage)));
}

void why(const Backstage& backstage, Exchange& exchange) {
  exchange.ask<wire::Reasons>(wire::Why{id_in(backstage, exchange)},
                              [](Exchange& self, const wire::Reasons& found) {
                                self.answer({.body = as_json(found.reasons)});
                              });
}

void update(const Backstage& backstage, Exchange& exchange) {
  const auto job = id_in(backstage, exchange);
  const auto body = exchange.object({"priority", "time"});
  const Revision revision{member(body, "priority", parse_priority),
                          member(body, "time", parse_time_limit)};
  if (!revision.priority && !revision.time_limit)
    throw Error{"there is nothing to change; give time or priority"};
  exchange.ask<wire::Done>(
      wire::Revise{job, revision}, [&backstage, job, revision](Exchange& self, wire::Done) {
        const auto warnings = with_cap({}, backstage.store, job, revision.priority);
        if (warnings.empty()) return self.answer({.status = status::no_content});
        self.answer_json({{"warnings", warnings}});
      });
}

void cancel(const Backstage& backstage, Exchange& exchange) {
  const auto job = id_in(backstage, exchange);
  auto tasks = member(exchange.object({"task"}), "task", parse_tasks);
  if (!tasks) return exchange.order(wire::Cancel{job});
  exchange.order(wire::CancelTasks{job, std::move(*tasks)});
}

void retry(const Backstage& backstage, Exchange& exchange) {
  const auto job = id_in(backstage, exchange);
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
void hold(const Backstage& backstage, Exchange& exchange) {
  const auto job = id_in(backstage, exchange);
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

}  // namespace heddle::http
