#include "runtime/gateways/yarn/manager/gateway.hpp"

#include "protocol/model/text.hpp"
#include "runtime/gateways/yarn/container/parcel.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"
#include "runtime/gateways/yarn/manager/client_service.hpp"
#include "runtime/gateways/yarn/manager/master_service.hpp"
#include "runtime/gateways/yarn/manager/submission.hpp"

namespace heddle::yarn {
namespace {

class Gateway final : public Service {
 public:
  Gateway(const manager::Context& counter, Policy policy) : backstage_{counter, std::move(policy)} {
    counter.nodes.set_gateway({std::bind_front(&Gateway::terms_for, this),
                               std::bind_front(&Gateway::start_container, this)});
  }
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  ~Gateway() override { backstage_.manager().nodes.set_gateway({}); }

  bool takes_claims() const override { return true; }

  std::string password_for(const std::string& identifier) const override {
    const auto id = parse<pb::MasterIdentifier>(identifier).attempt().application();
    const auto& job = backstage_.application(id, java::bad_token).summary();
    return password_of(master_key(backstage_.secret(), job.application, job.user),
                       token_kind::master, identifier);
  }

  void serve(const Call& call) override {
    if (call.protocol == protocols::master) return masters_.serve(call);
    if (call.protocol != protocols::client)
      throw Exception{java::no_protocol, "Heddle does not speak " + quote(call.protocol)};
    if (call.caller.identifier)
      throw Exception{java::no_token, "a master's token is not for the client protocol"};
    clients_.serve(call);
  }

 private:
  wire::YarnTerms terms_for(const wire::NodeSpec& node) {
    backstage_.forget_view();
    const auto& policy = backstage_.policy();
    return {node_key(backstage_.secret(), node.name), policy.host_of(node.name, node.address),
            policy.open, policy.fetch};
  }

  // The node has checked the master's tokens and the context.
  void start_container(const std::string& node, const wire::StartContainer& start,
                       const msg::Answer& answer) const {
    const auto* const job = backstage_.manager().store.application(start.application);
    if (job == nullptr || is_final(job->summary().state))
      return answer("its application has ended");
    auto order =
        order_for(application_id(start.application), job->summary().user, backstage_.policy());
    if (!order.mutable_context()->ParseFromString(start.context))
      return answer("its launch context is damaged");
    Environment env;
    pack(env, order);
    const auto begin = [node, task = start.task, env, answer](Application& application) {
      answer(application.start(task, node, env));
    };
    backstage_.manager().jobs.call(job->summary().id, {begin});
  }

  Backstage backstage_;
  ClientService clients_{backstage_};
  MasterService masters_{backstage_};
};

}  // namespace

std::unique_ptr<Service> make_gateway(const manager::Context& counter, Policy policy) {
  return std::make_unique<Gateway>(counter, std::move(policy));
}

}  // namespace heddle::yarn
