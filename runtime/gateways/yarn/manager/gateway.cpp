#include "runtime/gateways/yarn/manager/gateway.hpp"

#include "protocol/model/text.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/launch_context.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"
#include "runtime/gateways/yarn/manager/context.hpp"
#include "runtime/gateways/yarn/manager/submission.hpp"

namespace heddle::yarn {
namespace {

class Gateway final : public Service {
 public:
  Gateway(ManagerContext& manager, Policy policy) : context_{manager, std::move(policy)} {
    manager.nodes.set_gateway({std::bind_front(&Gateway::terms_for, this),
                               std::bind_front(&Gateway::start_container, this)});
  }
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  ~Gateway() override { context_.manager().nodes.set_gateway({}); }

  bool takes_claims() const override { return true; }

  std::string password_for(const std::string& identifier) const override {
    const auto id = parse<pb::MasterIdentifier>(identifier).attempt().application();
    const auto& job = context_.application(id, java::bad_token).summary();
    return password_of(master_key(context_.secret(), job.application, job.user), token_kind::master,
                       identifier);
  }

  void serve(const Call& call) override {
    if (call.protocol == protocols::master) return serve_master_(call);
    if (call.protocol != protocols::client)
      throw Exception{java::no_protocol, "Heddle does not speak " + quote(call.protocol)};
    if (call.caller.identifier)
      throw Exception{java::no_token, "a master's token is not for the client protocol"};
    serve_client_(call);
  }

 private:
  wire::YarnTerms terms_for(const wire::NodeSpec& node) {
    context_.manager().status.forget();
    const auto& policy = context_.policy();
    return {node_key(context_.secret(), node.name), policy.host_of(node.name, node.address),
            policy.open, policy.fetch};
  }

  // The node has checked the master's tokens and the context.
  void start_container(const std::string& node, const wire::StartContainer& start,
                       const Reply& reply) const {
    const auto* const job = context_.manager().store.application(start.application);
    if (job == nullptr || is_final(job->summary().state))
      return reply.refuse(Error{"its application has ended"});
    auto order =
        order_for(application_id(start.application), job->summary().user, context_.policy());
    if (!order.mutable_context()->ParseFromString(start.context))
      return reply.refuse(Error{"its launch context is damaged"});
    Environment env;
    pack(env, order);
    context_.manager().supervisor.call(
        job->summary().id, std::nullopt, StartContainer{start.task, node, std::move(env)},
        [reply](const Result<Delivery>& result) {
          reply(result.refusal ? wire::Body{*result.refusal} : wire::Done{});
        });
  }

  Context context_;
  Serve serve_client_ = client_service(context_);
  Serve serve_master_ = master_service(context_);
};

}  // namespace

std::unique_ptr<Service> make_gateway(ManagerContext& manager, Policy policy) {
  return std::make_unique<Gateway>(manager, std::move(policy));
}

}  // namespace heddle::yarn
