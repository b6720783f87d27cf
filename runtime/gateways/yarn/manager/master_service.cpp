#include "runtime/gateways/yarn/manager/master_service.hpp"

#include <caf/send.hpp>
#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"
#include "runtime/gateways/yarn/manager/job_reports.hpp"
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

}  // namespace

void MasterService::serve(const Call& call) {
  const auto attempt = parse<pb::MasterIdentifier>(call.identifier()).attempt();
  if (call.method == "registerApplicationMaster") return enrol(attempt, call);
  if (call.method == "allocate") return allocate(attempt, call);
  if (call.method == "finishApplicationMaster") return finish(attempt, call);
  call.unsupported();
}

const JobRecord& MasterService::job_of(const pb::AttemptId& attempt) const {
  const auto& job = backstage_.application(attempt.application(), java::no_attempt);
  const auto& master = *job.job().standing.master;
  if (master.ending || std::cmp_not_equal(master.attempt, attempt.number())) throw is_over(attempt);
  return job;
}

void MasterService::tell(const pb::AttemptId& attempt, const Answer& answer,
                         const std::function<void(Application&)>& deed, const Loop::Task& then) {
  const auto was_present = std::make_shared<bool>();
  const auto use = [was_present, deed, number = attempt.number()](Application& application) {
    *was_present = application.is_present(number);
    if (*was_present) deed(application);
  };
  const auto conclude = [was_present, then, attempt] {
    if (!*was_present) throw is_over(attempt);
    then();
  };
  backstage_.manager().jobs.call(job_of(attempt).summary().id,
                                 {use, backstage_.later(answer, conclude)});
}

// Beginning and ending

void MasterService::enrol(const pb::AttemptId& attempt, const Call& call) {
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
    backstage_.send_once_stored(answer, reply);
  };
  tell(
      attempt, call.answer, [address](Application& application) { application.enrol(address); },
      [this, answer = call.answer, welcome] { backstage_.glance(answer, welcome); });
}

void MasterService::forget_ended() {
  if (sessions_.size() <= 2 * sessions_after_sweep_) return;
  const auto& jobs = backstage_.manager().store.jobs();
  std::erase_if(sessions_, [&](const auto& entry) {
    return !jobs.contains(entry.first) || is_final(jobs.at(entry.first).summary().state);
  });
  sessions_after_sweep_ = sessions_.size();
}

void MasterService::finish(const pb::AttemptId& attempt, const Call& call) {
  const auto ending = ending_of(parse<pb::Finish>(call.request));
  const auto confirm = [this, answer = call.answer] {
    pb::Finished reply;
    reply.set_unregistered(true);
    backstage_.send_once_stored(answer, reply);
  };
  const auto& master =
      *backstage_.application(attempt.application(), java::no_attempt).job().standing.master;
  if (master.ending && std::cmp_equal(master.attempt, attempt.number())) return confirm();
  tell(
      attempt, call.answer, [ending](Application& application) { application.finish(ending); },
      confirm);
}

// A heartbeat goes to the root with its asks, then to the job's actor, and then back.

void MasterService::allocate(const pb::AttemptId& attempt, const Call& call) {
  const auto found = sessions_.find(job_of(attempt).summary().id);
  if (found == sessions_.end() || found->second->attempt.number() != attempt.number())
    throw Exception{java::not_registered, to_string(attempt) + " has yet to register"};
  const auto beat = std::make_shared<Heartbeat>(
      Heartbeat{found->second, parse<pb::Allocate>(call.request), call.answer});
  auto& session = *beat->session;
  const auto expected = session.last ? session.last->response_id() : 0;
  const auto given = beat->request.response_id();
  if (session.last && after(given) == expected)
    return backstage_.send_once_stored(call.answer, *session.last);
  if (given != expected) {
    throw Exception{java::out_of_turn,
                    fmt::format("the response id is {}, and should be {}", given, expected)};
  }
  if (!session.heartbeat.expired()) throw Exception{java::try_again, "that call is under way"};
  session.heartbeat = beat;
  backstage_.glance(call.answer, std::bind_front(&MasterService::ask, this, beat));
}

void MasterService::ask(const Beat& beat, const ClusterView& view) {
  auto& session = *beat->session;
  const auto& job = job_of(session.attempt).summary();
  beat->reply.set_nodes(view.live_nodes());
  *beat->reply.mutable_headroom() = view.headroom(job.queue);
  beat->avoid = nodes_at(beat->request.blacklist().add(), view);
  beat->allow = nodes_at(beat->request.blacklist().remove(), view);
  // A host that was no node when it was blacklisted is listed as the master wrote it.
  std::ranges::copy(beat->request.blacklist().remove(), std::back_inserter(beat->allow));
  try {
    beat->asks = session.book.translate(beat->request, view);
  } catch (const Error& fault) {
    throw Exception{java::impossible_ask, fault.what()};
  }
  if (beat->asks.empty()) return collect(beat);

  const auto judged = [this, beat](const std::string& refusal) {
    if (!refusal.empty()) throw Exception{java::impossible_ask, refusal};
    collect(beat);
  };
  caf::anon_send(backstage_.manager().root,
                 msg::Asks{job.id, beat->asks, backstage_.later(beat->answer, judged)});
}

void MasterService::collect(const Beat& beat) {
  const auto deed = [beat](Application& application) {
    application.note(beat->asks);
    application.avoid(beat->avoid, beat->allow);
    const auto own = to_string(beat->session->attempt);
    for (const auto& id : beat->request.releases()) {
      if (const auto task = task_of(id); task && to_string(id.attempt()) == own)
        application.release(*task);
    }
    beat->delivery = application.collect();
  };
  tell(beat->session->attempt, beat->answer, deed, [this, beat] { deliver(*beat); });
}

void MasterService::deliver(Heartbeat& beat) {
  auto& session = *beat.session;
  auto& reply = beat.reply;
  const auto& job = job_of(session.attempt);
  for (const auto& tasks : {std::exchange(session.held, {}), beat.delivery.granted}) {
    for (const auto task : tasks) add_grant(job, task, beat);
  }
  for (const auto task : beat.delivery.ended) {
    const auto ended = job.task(task);
    auto& status = *reply.add_ended();
    *status.mutable_id() = container_id(session.attempt, task);
    status.set_state(pb::COMPLETE);
    status.set_exit_status(exit_status(ended));
    status.set_diagnostics(ended.message);
  }
  for (const auto& [task, certain] : beat.delivery.warned) {
    auto& notice = *reply.mutable_preemption();
    auto* const victim = certain ? notice.mutable_certain()->add_victims()
                                 : notice.mutable_possible()->add_victims();
    *victim->mutable_id() = container_id(session.attempt, task);
  }
  reply.set_response_id(after(beat.request.response_id()));
  session.last = reply;
  backstage_.send_once_stored(beat.answer, reply);
}

void MasterService::add_grant(const JobRecord& job, std::uint32_t task, Heartbeat& beat) const {
  auto& session = *beat.session;
  const auto& record = *job.latest_attempt(task);
  const auto* const kind = session.book.kind_at(record.container->priority);
  if (kind == nullptr) return;
  const auto& node = record.attempt.status.node;
  const auto address = backstage_.address_of(node);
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

  const auto key = node_key(backstage_.secret(), node);
  pb::ContainerIdentifier for_container;
  *for_container.mutable_container() = container.id();
  for_container.set_node(to_string(address));
  for_container.set_user(job.summary().user);
  *for_container.mutable_size() = container.size();
  *container.mutable_token() =
      make_token(key, token_kind::container, for_container.SerializeAsString(), to_string(address));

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

}  // namespace heddle::yarn
