#include "runtime/gateways/yarn/manager/context.hpp"

#include "runtime/base/net/secret.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"

namespace heddle::yarn {

Context::Context(ManagerContext& manager, Policy policy)
    : manager_{manager},
      policy_{std::move(policy)},
      secret_{manager_.store.secret(random_token())} {}

const JobRecord& Context::application(const pb::ApplicationId& id, JavaClass otherwise) const {
  if (const auto* job = manager_.store.application(to_string(id))) return *job;
  throw Exception{otherwise, "there is no application " + to_string(id)};
}

pb::NodeId Context::address_of(const std::string& node) const {
  const auto known = manager_.store.nodes().find(node);
  const auto address = known == manager_.store.nodes().end() ? "" : known->second.spec.address;
  return node_id(policy_.host_of(node, address), manager_.nodes.container_port(node));
}

void Context::identify(const Call& call, const std::function<void(const Identity&)>& then) const {
  const auto identity = std::make_shared<Identity>();
  manager_.loop.off_loop(
      [identity, policy = policy_, caller = call.caller] { *identity = policy.identify(caller); },
      later(call.answer, [identity, then] { then(*identity); }));
}

void Context::look(const Answer& answer, const WithView& then, std::chrono::seconds greatest_age) {
  const auto use = [this, then](const StatusCache::Status& status) {
    if (std::exchange(viewed_, status) != status)
      view_ = std::make_shared<ClusterView>(*status, manager_.config, policy_);
    then(*std::shared_ptr{view_});
  };
  manager_.status.recent(later(answer, use), greatest_age);
}

void Context::once_stored(const Answer& answer, Loop::Task send) const {
  manager_.store.when_committed(std::move(send), [refuse = answer.refuse](const auto& fault) {
    refuse(Exception{java::try_again, fault});
  });
}

}  // namespace heddle::yarn
