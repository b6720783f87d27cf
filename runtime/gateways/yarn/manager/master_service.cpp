#include <map>
#include <memory>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "protocol/model/wording.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"
#include "runtime/gateways/yarn/manager/ask_table.hpp"
#include "runtime/gateways/yarn/manager/context.hpp"
#include "runtime/gateways/yarn/manager/reports.hpp"
#include "runtime/gateways/yarn/manager/submission.hpp"

namespace heddle::yarn {
namespace {

Exception is_over(const pb::AttemptId& attempt) {
  return {java::no_attempt, fmt::format("{} is over", to_string(attempt))};
}

std::int32_t after(std::int32_t response_id) {
  return response_id == std::numeric_limits<std::int32_t>::max() ? 0 : response_id + 1;
}

std::vector<std::string> nodes_at(const auto& hosts, const ClusterView& view) {
  std::vector<std::string> names;
  for (const auto& host : std::set(hosts.begin(), hosts.end())) {
    const auto nodes = view.nodes_at(host);
    if (nodes.empty() && host.size() <= limits::name_bytes) names.push_back(host);
    for (const auto* node : nodes) names.push_back(node->name);
  }
  return names;
}

Ending ending_of(const pb::Finish& request) {
  auto message = clip(request.diagnostics(), limits::diagnostics_bytes);
  if (request.final_status() == pb::SUCCEEDED) return {State::succeeded, 0};
  if (message.empty()) message = "its application master gave up";
  if (request.final_status() == pb::KILLED)
    return {State::cancelled, exit_code::cancelled, message};
  return {State::failed, 1, message};
}

/// Serves application masters. What it holds is not stored: a new manager has each of them register
/// again, whereupon they repeat their requests.
class MasterService {
 public:
  explicit MasterService(Context& context) : context_{context} {}

  void serve(const Call& call) {
    const auto attempt = parse<pb::MasterIdentifier>(call.identifier()).attempt();
    if (call.method == "registerApplicationMaster") return enrol(attempt, call);
    if (call.method == "allocate") return allocate(attempt, call);
    if (call.method == "finishApplicationMaster") return finish(attempt, call);
    call.unsupported();
  }

 private:
  struct Session {
    JobId job = 0;
    pb::AttemptId attempt;
    AskTable ask_table;
    std::optional<pb::Allocated> last;    ///< For a master that did not hear it.
    std::vector<std::uint32_t> held;      ///< Granted on nodes that have yet to tell their port.
    std::weak_ptr<const void> heartbeat;  ///< The one that is under way.
  };

  struct Heartbeat {
    std::shared_ptr<Session> session;
    pb::Allocate request;
    Answer answer;
    pb::Allocated reply;
  };
  using Beat = std::shared_ptr<Heartbeat>;

  void enrol(const pb::AttemptId& attempt, const Call& call) {
    const auto request = parse<pb::Register>(call.request);
    const auto& job = job_of(attempt).summary();
    forget_ended();
    auto& session = sessions_[job.id];
    if (!session || session->attempt.number() != attempt.number()) {
      session = std::make_shared<Session>(Session{job.id, attempt});
    } else if (session->last) {  // Until then, it may not have heard the first answer.
      throw Exception{java::out_of_turn,
                      "Application Master is already registered : " + job.application};
    }

    const MasterAddress address{printable(clip(request.host(), limits::name_bytes)), request.port(),
                                printable(clip(request.tracking_url(), 2 * limits::kib))};
    const auto welcome = [this, answer = call.answer, queue = job.queue](const ClusterView& view) {
      pb::Registered reply;
      *reply.mutable_largest() = view.largest();
      reply.set_queue(queue);
      reply.mutable_types()->Add(view.types().begin(), view.types().end());
      context_.send_once_stored(answer, reply);
    };
    tell(attempt, call.answer, address, [this, answer = call.answer, welcome](const Delivery&) {
      context_.glance(answer, welcome);
    });
  }

  void finish(const pb::AttemptId& attempt, const Call& call) {
    const auto ending = ending_of(parse<pb::Finish>(call.request));
    const auto confirm = [this, answer = call.answer](const Delivery&) {
      pb::Finished reply;
      reply.set_unregistered(true);
      context_.send_once_stored(answer, reply);
    };
    const auto& master =
        *context_.application(attempt.application(), java::no_attempt).job().standing.master;
    if (master.ending && std::cmp_equal(master.attempt, attempt.number())) return confirm({});
    tell(attempt, call.answer, ending, confirm);
  }

  void allocate(const pb::AttemptId& attempt, const Call& call) {
    const auto found = sessions_.find(job_of(attempt).summary().id);
    if (found == sessions_.end() || found->second->attempt.number() != attempt.number())
      throw Exception{java::not_registered, to_string(attempt) + " has yet to register"};
    const auto beat = std::make_shared<Heartbeat>(
        Heartbeat{found->second, parse<pb::Allocate>(call.request), call.answer});
    auto& session = *beat->session;
    const auto expected = session.last ? session.last->response_id() : 0;
    const auto given = beat->request.response_id();
    if (session.last && after(given) == expected)
      return context_.send_once_stored(call.answer, *session.last);
    if (given != expected) {
      throw Exception{java::out_of_turn,
                      fmt::format("the response id is {}, and should be {}", given, expected)};
    }
    if (!session.heartbeat.expired()) throw Exception{java::try_again, "that call is under way"};
    session.heartbeat = beat;
    context_.glance(call.answer, std::bind_front(&MasterService::ask, this, beat));
  }

  void ask(const Beat& beat, const ClusterView& view) {
    auto& session = *beat->session;
    const auto& job = job_of(session.attempt).summary();
    beat->reply.set_nodes(view.live_nodes());
    *beat->reply.mutable_headroom() = view.headroom(job.queue);
    Allocate request;
    auto& demand = request.demand;
    demand.avoid = nodes_at(beat->request.blacklist().add(), view);
    demand.allow = nodes_at(beat->request.blacklist().remove(), view);
    // A host that was no node when it was blacklisted is listed as the master wrote it.
    std::ranges::copy(beat->request.blacklist().remove(), std::back_inserter(demand.allow));
    try {
      demand.asks = session.ask_table.translate(beat->request, view);
    } catch (const Error& fault) {
      throw Exception{java::impossible_ask, fault.what()};
    }
    const auto own = to_string(session.attempt);
    for (const auto& id : beat->request.releases()) {
      if (const auto task = task_of(id); task && to_string(id.attempt()) == own)
        request.releases.push_back(*task);
    }
    tell(session.attempt, beat->answer, std::move(request),
         [this, beat](const Delivery& delivery) { deliver(*beat, delivery); });
  }

  void deliver(Heartbeat& beat, const Delivery& delivery) {
    auto& session = *beat.session;
    auto& reply = beat.reply;
    const auto& job = job_of(session.attempt);
    for (const auto& tasks : {std::exchange(session.held, {}), delivery.granted}) {
      for (const auto task : tasks) add_grant(job, task, beat);
    }
    for (const auto task : delivery.ended) {
      const auto ended = job.task(task);
      auto& status = *reply.add_ended();
      *status.mutable_id() = container_id(session.attempt, task);
      status.set_state(pb::COMPLETE);
      status.set_exit_status(exit_status(ended));
      status.set_diagnostics(ended.message);
    }
    for (const auto& [task, certain] : delivery.warned) {
      auto& notice = *reply.mutable_preemption();
      auto* const victim = certain ? notice.mutable_certain()->add_victims()
                                   : notice.mutable_possible()->add_victims();
      *victim->mutable_id() = container_id(session.attempt, task);
    }
    reply.set_response_id(after(beat.request.response_id()));
    session.last = reply;
    context_.send_once_stored(beat.answer, reply);
  }

  void add_grant(const JobRecord& job, std::uint32_t task, Heartbeat& beat) const {
    auto& session = *beat.session;
    const auto& record = *job.latest_attempt(task);
    const auto* const kind = session.ask_table.kind_at(record.container->priority);
    if (kind == nullptr) return;
    const auto& node = record.attempt.status.node;
    const auto address = context_.address_of(node);
    // One that has ended meanwhile is told all the same, since the master counts it as asked for.
    if (address.port() == 0 && !is_final(record.attempt.status.state))
      return session.held.push_back(task);

    auto& container = *beat.reply.add_granted();
    *container.mutable_id() = container_id(session.attempt, task);
    *container.mutable_node() = address;
    container.set_http_address(address.host() + ":0");
    *container.mutable_size() = to_resource(kind->size);
    container.mutable_priority()->set_value(kind->priority);
    container.set_request_id(kind->request_id);

    const auto key = node_key(context_.secret(), node);
    pb::ContainerIdentifier for_container;
    *for_container.mutable_container() = container.id();
    for_container.set_node(to_string(address));
    for_container.set_user(job.summary().user);
    *for_container.mutable_size() = container.size();
    *container.mutable_token() = make_token(key, token_kind::container,
                                            for_container.SerializeAsString(), to_string(address));

    pb::NodeIdentifier for_node;
    *for_node.mutable_attempt() = session.attempt;
    *for_node.mutable_node() = address;
    for_node.set_user(job.summary().user);
    for_node.set_key(1);
    auto& entry = *beat.reply.add_node_tokens();
    *entry.mutable_node() = address;
    *entry.mutable_token() =
        make_token(key, token_kind::node, for_node.SerializeAsString(), to_string(address));
  }

  /// Throws unless that attempt is the one that may call.
  const JobRecord& job_of(const pb::AttemptId& attempt) const {
    const auto& job = context_.application(attempt.application(), java::no_attempt);
    const auto& master = *job.job().standing.master;
    if (master.ending || std::cmp_not_equal(master.attempt, attempt.number()))
      throw is_over(attempt);
    return job;
  }

  /// Passes the request to the job's driver, if the attempt is still the present one.
  void tell(const pb::AttemptId& attempt, const Answer& answer, OwnerRequest request,
            const std::function<void(const Delivery&)>& then) {
    const auto conclude = [then, attempt](const Result<Delivery>& result) {
      if (result.refusal)
        throw Exception{java::impossible_ask, word(error_of(*result.refusal), Audience::yarn)};
      if (result.value.superseded) throw is_over(attempt);
      then(result.value);
    };
    context_.manager().supervisor.call(job_of(attempt).summary().id, attempt.number(),
                                       std::move(request), context_.later(answer, conclude));
  }

  void forget_ended() {
    if (sessions_.size() <= 2 * sessions_after_sweep_) return;
    const auto& jobs = context_.manager().store.jobs();
    std::erase_if(sessions_, [&](const auto& entry) {
      return !jobs.contains(entry.first) || is_final(jobs.at(entry.first).summary().state);
    });
    sessions_after_sweep_ = sessions_.size();
  }

  Context& context_;
  std::map<JobId, std::shared_ptr<Session>> sessions_;
  std::size_t sessions_after_sweep_ = 0;
};

}  // namespace

Serve master_service(Context& context) {
  return std::bind_front(&MasterService::serve, std::make_shared<MasterService>(context));
}

}  // namespace heddle::yarn
