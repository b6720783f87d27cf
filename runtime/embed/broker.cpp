#include "runtime/embed/broker.hpp"

#include <caf/send.hpp>

#include "actors/application/job_actor.hpp"
#include "protocol/model/limits.hpp"
#include "runtime/client/forms/enumerator.hpp"
#include "runtime/manager/validation.hpp"

namespace heddle::embedded {
namespace {

constexpr const char* ask_was_cancelled = "its ask has been cancelled";

JobSpec job_for(const Ask& ask, bool may_use_gpu_nodes) {
  check_name("user", ask.user);
  return validate(JobSpec{.queue = ask.queue,
                          .priority = ask.priority,
                          .command = {"ask"},
                          .tasks = ask.count,
                          .cpus = ask.cpus,
                          .memory_mb = ask.memory_mb,
                          .gpus = ask.gpus,
                          .resources = ask.resources,
                          .prefer = ask.prefer,
                          .require = ask.require,
                          .avoid = ask.avoid,
                          .label = ask.label,
                          .gpu_model = ask.gpu_model,
                          .allow_gpu_nodes = may_use_gpu_nodes,
                          .max = ask.max,
                          .wait_for_nodes = ask.wait_for_nodes,
                          .gang = ask.gang,
                          .preemptible = ask.preemptible});
}

}  // namespace

// Nodes

void Broker::add_node(const wire::NodeSpec& spec, const DeviceManager::Setup& devices) {
  const auto add = [this, spec, devices] {
    const auto id =
        vacant_ids_.empty() ? static_cast<NodeId>(stations_.size()) : vacant_ids_.back();
    if (!vacant_ids_.empty()) vacant_ids_.pop_back();
    const Station::Listener listener{std::bind_front(&Broker::on_start, this, spec.name),
                                     std::bind_front(&Broker::on_notice, this),
                                     std::bind_front(&Broker::on_taken_back, this)};
    stations_[spec.name] =
        std::make_unique<Station>(venue_, id, spec, devices, listener, [this] { end_change(); });
  };
  in_turn([this, add] {
    nodes_are_changing_ = true;
    when_none_is_leaving(add);  // It may have their devices.
  });
}

void Broker::remove_node(const std::string& name) {
  in_turn([this, name] {
    nodes_are_changing_ = true;
    dismiss(name, [this] { end_change(); });
  });
}

void Broker::close(const Task& then) {
  in_turn([this, then] {
    nodes_are_changing_ = true;
    while (!stations_.empty()) dismiss(std::string{stations_.begin()->first}, [] {});
    when_none_is_leaving(then);
  });
}

void Broker::dismiss(const std::string& name, const Task& then) {
  const auto station = leaving_.insert(leaving_.end(), std::move(stations_.extract(name).mapped()));
  vacant_ids_.push_back((*station)->id());
  (*station)->leave(then, inbox_.leading_to([this, station] {
    leaving_.erase(station);
    if (after_the_last_) when_none_is_leaving(std::exchange(after_the_last_, {}));
  }));
}

void Broker::when_none_is_leaving(Task task) {
  if (leaving_.empty()) return task();
  after_the_last_ = std::move(task);
}

void Broker::in_turn(Task step) {
  if (nodes_are_changing_ || !deferred_.empty()) return deferred_.push_back(std::move(step));
  step();
}

void Broker::end_change() {
  nodes_are_changing_ = false;
  while (!nodes_are_changing_ && !deferred_.empty()) {
    const auto step = std::move(deferred_.front());
    deferred_.pop_front();
    step();
  }
}

// Offers follow events, so these matter only to those who wait for a node that they prefer.
void Broker::beat() {
  inbox_.after(limits::heartbeat_period, [this] { beat(); });
  if (asks_.empty()) return;
  for (const auto& [name, station] : stations_) station->heartbeat();
}

// Asks

Broker::AskId Broker::place(const Ask& ask, bool may_use_gpu_nodes, Listener listener) {
  const auto id = ++last_ask_;
  asks_[id] = {ask.tag, std::move(listener)};
  in_turn([this, id, ask, may_use_gpu_nodes] { submit(id, ask, may_use_gpu_nodes); });
  return id;
}

void Broker::submit(AskId id, const Ask& ask, bool may_use_gpu_nodes) {
  const auto over = inbox_.leading_to(std::bind_front(&Broker::conclude, this, id));
  std::shared_ptr<const JobSpec> spec;
  try {
    spec = std::make_shared<const JobSpec>(job_for(ask, may_use_gpu_nodes));
  } catch (const Error& fault) {
    return over(std::string{fault.what()});
  }

  const auto record = [over, failed = inbox_.leading_to(std::bind_front(
                                 &Broker::on_failed, this, id))](const JobUpdate& update) {
    for (const auto& each : update.attempts) {
      if (is_failure(each.attempt.status.state)) failed(each.attempt.status);
    }
    if (is_final(update.standing.summary.state)) over(std::string{});
  };
  const auto admitted = [&system = venue_.system, root = venue_.root, spec, user = ask.user, record,
                         tell = inbox_.leading_to(std::bind_front(&Broker::on_admitted, this, id))](
                            const Admission& admission) -> ApplicationHandle {
    const auto actor =
        spawn_job(system, root, std::make_unique<Job>(spec, user, admission, 0), record);
    tell(admission.app, actor, admission.size);
    return actor;
  };
  // The service that asks also writes the configuration, so it is its own admin.
  caf::anon_send(venue_.root, msg::Submit{{.queue = ask.queue,
                                           .user = ask.user,
                                           .priority = ask.priority,
                                           .job = spec,
                                           .privileged = true},
                                          admitted,
                                          over});
}

void Broker::on_admitted(AskId id, JobId job, const NativeHandle& actor, Amounts size) {
  const auto found = asks_.find(id);
  if (found == asks_.end()) return caf::anon_send(actor, msg::Cancel{ask_was_cancelled});
  found->second.job = job;
  found->second.actor = actor;
  found->second.size = std::move(size);
  by_job_[job] = id;
  caf::anon_send(actor, msg::Begin{});
}

void Broker::on_failed(AskId id, const TaskStatus& task) {
  const auto found = asks_.find(id);
  if (found == asks_.end() || !found->second.listener.on_refused) return;
  found->second.listener.on_refused({found->second.tag, task.message, task.index});
}

void Broker::conclude(AskId id, const std::string& refusal) {
  const auto entry = asks_.extract(id);
  if (!entry) return;
  by_job_.erase(entry.mapped().job);
  entry.mapped().listener.on_over(id, refusal);
}

// The job stops its attempts, and their stations then free the room.
void Broker::cancel(AskId id) {
  const auto entry = asks_.extract(id);
  if (!entry || !entry.mapped().actor) return;
  const auto& ask = entry.mapped();
  by_job_.erase(ask.job);
  for (const auto& [key, grant] : ask.grants) {
    grants_.erase(grant);
    ask.listener.on_revoked({grant, ask.tag, ask_was_cancelled});
  }
  caf::anon_send(ask.actor, msg::Cancel{ask_was_cancelled});
}

void Broker::release(GrantId id, bool again) {
  const auto found = grants_.find(id);
  if (found == grants_.end()) return;
  const auto [ask, key, station] = found->second;
  if (const auto instead = asks_.at(ask).listener.on_release) return instead(id);
  grants_.erase(found);
  asks_.at(ask).grants.erase(key);
  station->finish(key, again);
}

// Grants. A listener is called through a copy, since it may cancel its ask.

Broker::Placed* Broker::placed_for(const AttemptKey& key) {
  const auto found = by_job_.find(key.job);
  return found == by_job_.end() ? nullptr : &asks_.at(found->second);
}

void Broker::on_start(const std::string& node, const Launch& launch) {
  auto* const ask = placed_for(launch.key);
  if (ask == nullptr) return;
  Grant grant{.id = ++last_grant_,
              .tag = ask->tag,
              .index = launch.key.task,
              .node = node,
              .size = ask->size,
              .env = launch.env};
  grant.locality = enumerator_named<Locality>(launch.env.at("HEDDLE_LOCALITY")).value();
  for (const auto& device : launch.devices) grant.devices.push_back(device.id);

  ask->grants[launch.key] = grant.id;
  grants_[grant.id] = {by_job_.at(launch.key.job), launch.key, stations_.at(node).get()};
  std::function{ask->listener.on_grant}(std::move(grant));
}

void Broker::on_notice(const Notice& notice) {
  const auto* const ask = placed_for(notice.key);
  if (ask == nullptr || !ask->grants.contains(notice.key)) return;
  std::function{ask->listener.on_preemption}(
      {ask->grants.at(notice.key), ask->tag, notice.grace, notice.reason});
}

void Broker::on_taken_back(const AttemptKey& key, const std::string& why) {
  auto* const ask = placed_for(key);
  if (ask == nullptr || !ask->grants.contains(key)) return;
  const auto grant = ask->grants.extract(key).mapped();
  grants_.erase(grant);

  std::function{ask->listener.on_revoked}({grant, ask->tag, why});
}

// Questions

void Broker::explain(AskId id, const std::function<void(std::vector<Reason>)>& answer) {
  const auto tell = inbox_.leading_to([answer](std::vector<Explained> all) {
    answer(all.empty() ? std::vector<Reason>{} : std::move(all.front().reasons));
  });
  // The ask may just have been placed. The root has admitted it by the time that it answers a
  // survey, and the job has told its queue what it wants by the time that it takes an amendment.
  survey([this, id, tell](const Status&) {
    const auto found = asks_.find(id);
    if (found == asks_.end()) return tell(std::vector<Explained>{});
    const auto put_it = [root = venue_.root,
                         question = msg::Explain{.apps = {found->second.job}, .answer = tell}] {
      caf::anon_send(root, question);
    };
    caf::anon_send(found->second.actor, msg::Amend{[](Job&) {}, put_it});
  });
}

void Broker::survey(std::function<void(Status)> answer) {
  const auto tell = inbox_.leading_to([answer = std::move(answer)](wire::ClusterStatus cluster) {
    answer({std::move(cluster.nodes), std::move(cluster.queues), std::move(cluster.devices)});
  });
  in_turn([this, tell] { caf::anon_send(venue_.root, msg::Survey{tell}); });
}

}  // namespace heddle::embedded
