#include <map>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/wording.hpp"
#include "protocol/yarn/client.pb.h"
#include "protocol/yarn/ipc.pb.h"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"
#include "runtime/gateways/yarn/manager/context.hpp"
#include "runtime/gateways/yarn/manager/reports.hpp"
#include "runtime/gateways/yarn/manager/submission.hpp"

namespace heddle::yarn {
namespace {

pb::ApplicationReports only(pb::ApplicationReport report) {
  pb::ApplicationReports reports;
  *reports.add_reports() = std::move(report);
  return reports;
}

/// Serves spark-submit and Hadoop's commands.
class ClientService {
 public:
  explicit ClientService(Context& context) : context_{context} {}

  void serve(const Call& call) {
    static const std::map<std::string, void (ClientService::*)(const Call&)> methods{
        {"getNewApplication", &ClientService::new_application},
        {"submitApplication", &ClientService::submit},
        {"forceKillApplication", &ClientService::kill},
        {"getApplicationReport", &ClientService::report_application},
        {"getApplications", &ClientService::list_applications},
        {"getApplicationAttemptReport", &ClientService::report_attempt},
        {"getApplicationAttempts", &ClientService::list_attempts},
        {"getContainerReport", &ClientService::report_container},
        {"getContainers", &ClientService::list_containers},
        {"getClusterNodes", &ClientService::list_nodes},
        {"getClusterMetrics", &ClientService::count_nodes},
        {"getClusterNodeLabels", &ClientService::list_labels},
        {"getResourceTypeInfo", &ClientService::list_resource_types},
        {"getQueueInfo", &ClientService::report_queue}};
    const auto method = methods.find(call.method);
    if (method == methods.end()) call.unsupported();
    std::invoke(method->second, this, call);
  }

 private:
  void new_application(const Call& call) {
    pb::ApplicationId id;
    id.set_cluster(started_ms_);
    do {
      last_number_ = last_number_ % std::numeric_limits<std::int32_t>::max() + 1;
      id.set_number(last_number_);
    } while (context_.manager().store.application(to_string(id)) != nullptr);

    context_.glance(call.answer, [id, answer = call.answer](const ClusterView& view) {
      pb::NewApplication fresh;
      *fresh.mutable_id() = id;
      *fresh.mutable_largest() = view.largest();
      answer.send(fresh);
    });
  }

  void submit(const Call& call) {
    context_.identify(call,
                      [this, request = parse<pb::Submit>(call.request), answer = call.answer](
                          const Identity& user) { submit_as(user, request.context(), answer); });
  }

  void submit_as(const Identity& user, const pb::Submit::Context& submission,
                 const Answer& answer) {
    auto& manager = context_.manager();
    const auto name = to_string(submission.id());
    const auto* const earlier = manager.store.application(name);
    const auto keyed = manager.store.job_with_key(user.user, name);
    if ((earlier == nullptr ? keyed.has_value() : earlier->summary().user != user.user) ||
        (arriving_.contains(name) && arriving_[name] != user.user)) {
      throw Error{fmt::format("another job has the id {}", name)};
    }

    auto [job, master] = read_submission(
        submission, user.user, master_key(context_.secret(), name, user.user), context_.policy());
    const auto decided = [this, name, answer](const wire::Body& verdict) {
      arriving_.erase(name);
      if (const auto* failure = std::get_if<wire::Failure>(&verdict))
        throw Error{word(failure->cause, Audience::yarn, failure->message)};
      context_.send_once_stored(answer, pb::Nothing{});
    };
    heddle::serve(manager, user, wire::Submit{std::move(job)},
                  Reply{context_.later(answer, decided)}, master);
    if (earlier == nullptr) arriving_[name] = user.user;
  }

  void kill(const Call& call) {
    const auto id = parse<pb::ApplicationRef>(call.request).id();
    context_.identify(call, [this, id, answer = call.answer](const Identity& caller) {
      const auto& job = application(id).summary();
      pb::Killed killed;
      killed.set_completed(is_final(job.state));  // The client asks until it is.
      heddle::serve(context_.manager(), caller,
                    wire::Cancel{job.id, "it was killed through the YARN gateway"}, {});
      context_.send_once_stored(answer, killed);
    });
  }

  void report_application(const Call& call) {
    const auto& job = application(parse<pb::ApplicationRef>(call.request).id());
    const auto report = application_report(job);
    const auto& answer = call.answer;
    if (is_final(job.summary().state)) return context_.send_once_stored(answer, only(report));

    if (report.unmanaged()) {
      return context_.identify(call, [this, report, answer](const Identity& caller) {
        auto reports = only(report);
        if (caller.user == report.user()) {
          *reports.mutable_reports(0)->mutable_master_token() =
              master_token(master_key(context_.secret(), to_string(report.id()), report.user()),
                           report.attempt());
        }
        context_.send_once_stored(answer, reports);
      });
    }
    if (report.state() == pb::ApplicationReport::RUNNING)
      return context_.send_once_stored(answer, only(report));

    const auto explained = [this, report, answer](const wire::Body& why) {
      auto reports = only(report);
      if (const auto& reasons = std::get<wire::Reasons>(why).reasons; !reasons.empty())
        reports.mutable_reports(0)->set_diagnostics("waiting: " +
                                                    word(reasons.front(), Audience::yarn));
      context_.send_once_stored(answer, reports);
    };
    heddle::serve(context_.manager(), {}, wire::Why{job.summary().id},
                  Reply{context_.later(answer, explained)});
  }

  void list_applications(const Call& call) {
    call.answer.send(applications(parse<pb::ApplicationFilter>(call.request)));
  }

  void report_attempt(const Call& call) {
    const auto id = parse<pb::AttemptRef>(call.request).id();
    const auto all = attempt_reports(application(id.application()));
    if (id.number() < 1 || id.number() > all.reports_size())
      throw Exception{java::no_attempt, "there is no attempt " + to_string(id)};
    pb::AttemptReports one;
    *one.add_reports() = all.reports(id.number() - 1);
    call.answer.send(one);
  }

  void list_attempts(const Call& call) {
    call.answer.send(attempt_reports(application(parse<pb::ApplicationRef>(call.request).id())));
  }

  void report_container(const Call& call) {
    const auto id = parse<pb::ContainerRef>(call.request).id();
    const auto& job = application(id.attempt().application());
    const auto index = task_of(id);
    const auto* const task = index ? job.latest_attempt(*index) : nullptr;
    if (task == nullptr || std::cmp_not_equal(task->container->attempt, id.attempt().number()))
      throw Exception{java::no_container, "there is no container " + to_string(id)};
    pb::ContainerReports one;
    *one.add_reports() = describe(job, *task);
    call.answer.send(one);
  }

  void list_containers(const Call& call) {
    const auto id = parse<pb::AttemptRef>(call.request).id();
    const auto& job = application(id.application());
    pb::ContainerReports running;
    for (std::uint32_t index = 0; const auto* task = job.latest_attempt(index); ++index) {
      if (std::cmp_equal(task->container->attempt, id.number()) &&
          !is_final(task->attempt.status.state))
        *running.add_reports() = describe(job, *task);
    }
    call.answer.send(running);
  }

  pb::ApplicationReports applications(const pb::ApplicationFilter& filter) const {
    if (filter.ByteSizeLong() > limits::diagnostics_bytes)
      throw Error{fmt::format("a filter may have {} bytes", limits::diagnostics_bytes)};
    pb::ApplicationReports found;
    for (const auto& [id, job] : context_.manager().store.jobs()) {
      if (filter.has_limit() && found.reports_size() >= filter.limit()) break;
      if (!job.job().standing.master) continue;
      auto report = application_report(job);
      if (matches(filter, report)) *found.add_reports() = std::move(report);
    }
    return found;
  }

  pb::ContainerReport describe(const JobRecord& job, const AttemptRecord& task) const {
    auto report = container_report(job, task);
    *report.mutable_node() = context_.address_of(task.attempt.status.node);
    report.set_http_address(task.attempt.status.node);
    return report;
  }

  void list_nodes(const Call& call) {
    const auto filter = parse<pb::NodeFilter>(call.request);
    const std::set states(filter.states().begin(), filter.states().end());
    context_.look(call.answer, [this, states, answer = call.answer](const ClusterView& view) {
      pb::NodeReports found;
      for (const auto& node : view.nodes()) {
        auto report = node_report(node, context_.address_of(node.name));
        if (states.empty() || states.contains(report.state()))
          *found.add_reports() = std::move(report);
      }
      answer.send(found);
    });
  }

  void count_nodes(const Call& call) {
    context_.look(call.answer,
                  [send = call.answer.send](const auto& view) { send(cluster_metrics(view)); });
  }

  void list_labels(const Call& call) {
    context_.look(call.answer,
                  [send = call.answer.send](const auto& view) { send(label_report(view)); });
  }

  void list_resource_types(const Call& call) {
    context_.look(call.answer, [send = call.answer.send](const ClusterView& view) {
      pb::ResourceTypes all;
      all.mutable_types()->Add(view.types().begin(), view.types().end());
      send(all);
    });
  }

  void report_queue(const Call& call) {
    const auto question = parse<pb::QueueQuestion>(call.request);
    context_.look(call.answer, [this, question, send = call.answer.send](const ClusterView& view) {
      pb::ApplicationFilter unfinished;
      unfinished.add_states(pb::ApplicationReport::ACCEPTED);
      unfinished.add_states(pb::ApplicationReport::RUNNING);
      if (!question.with_applications()) unfinished.set_limit(0);
      send(queue_answer(view, question, applications(unfinished)));
    });
  }

  const JobRecord& application(const pb::ApplicationId& id) const {
    return context_.application(id, java::no_application);
  }

  Context& context_;
  std::int64_t started_ms_ = stored::calendar_ms();  ///< In every id that it gives out.
  std::int32_t last_number_ = 0;
  std::map<std::string, std::string> arriving_;  ///< The user of each submission under way.
};

}  // namespace

Serve client_service(Context& context) {
  return std::bind_front(&ClientService::serve, std::make_shared<ClientService>(context));
}

}  // namespace heddle::yarn
