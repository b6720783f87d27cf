#include "runtime/gateways/yarn/manager/backstage.hpp"

#include <caf/send.hpp>

#include "runtime/base/net/secret.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"

namespace heddle::yarn {

Backstage::Backstage(manager::Context counter, Policy policy)
    : counter_{std::move(counter)},
      policy_{std::move(policy)},
      secret_{counter_.store.secret(random_token())} {}

const JobRecord& Backstage::application(const pb::ApplicationId& id, JavaClass otherwise) const {
  if (const auto* job = counter_.store.application(to_string(id))) return *job;
  throw Exception{otherwise, "there is no application " + to_string(id)};
}

pb::NodeId Backstage::address_of(const std::string& node) const {
  const auto known = counter_.store.nodes().find(node);
  const auto address = known == counter_.store.nodes().end() ? "" : known->second.spec.address;
  return node_id(policy_.host_of(node, address), counter_.nodes.container_port(node));
}

void Backstage::identify(const Call& call, const std::function<void(const Identity&)>& then) const {
  const auto identity = std::make_shared<Identity>();
  counter_.loop.off_loop(
      [identity, policy = policy_, caller = call.caller] { *identity = policy.identify(caller); },
      later(call.answer, [identity, then] { then(*identity); }));
}

void Backstage::look(const Answer& answer, const WithView& then) {
  const auto use = [this, then](wire::ClusterStatus status) {
    const auto view = std::make_shared<ClusterView>(std::move(status), counter_.config, policy_);
    view_ = view;
    viewed_ = counter_.loop.now();
    then(*view);
  };
  caf::anon_send(counter_.root, msg::Survey{later(answer, use)});
}

void Backstage::glance(const Answer& answer, const WithView& then) {
  if (!view_ || counter_.loop.now() - viewed_ > std::chrono::seconds{1}) return look(answer, then);
  later(answer, then)(*view_);
}

void Backstage::once_stored(const Answer& answer, Loop::Task send) const {
  counter_.store.when_committed(std::move(send), [refuse = answer.refuse](const auto& fault) {
    refuse(Exception{java::try_again, fault});
  });
}

}  // namespace heddle::yarn
