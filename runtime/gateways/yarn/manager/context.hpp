#pragma once

#include <memory>

#include "runtime/gateways/yarn/manager/cluster_view.hpp"
#include "runtime/manager/context.hpp"

namespace heddle::yarn {

/// What the gateway's services share: the manager, and ways to wait for it.
class Context {
 public:
  using WithView = std::function<void(const ClusterView&)>;

  Context(ManagerContext& manager, Policy policy);

  ManagerContext& manager() const { return manager_; }
  const Policy& policy() const { return policy_; }
  /// Of which every token's key is derived.
  const std::string& secret() const { return secret_; }

  /// Throws `Exception` of that class if there is none.
  const JobRecord& application(const pb::ApplicationId& id, JavaClass otherwise) const;
  /// The port is 0 until the node has told it.
  pb::NodeId address_of(const std::string& node) const;

  /// Makes `step` fit to be called later: it does nothing once the gateway has gone, and an `Error`
  /// that it throws is the caller's answer.
  auto later(const Answer& answer, const auto& step) const {
    return [alive = std::weak_ptr{alive_}, refuse = answer.refuse, step](auto&&... arguments) {
      if (alive.expired()) return;
      try {
        step(std::forward<decltype(arguments)>(arguments)...);
      } catch (const Error& fault) {
        refuse(fault);
      }
    };
  }

  // Each of these calls `then` as `later` would.
  void identify(const Call& call, const std::function<void(const Identity&)>& then) const;
  void look(const Answer& answer, const WithView& then, std::chrono::seconds greatest_age = {});
  /// The view may be a second old, since every master needs one for every heartbeat.
  void glance(const Answer& answer, const WithView& then) {
    look(answer, then, std::chrono::seconds{1});
  }

  /// Nothing is told that a crash could undo.
  void send_once_stored(const Answer& answer, auto message) const {
    once_stored(answer, [send = answer.send, message = std::move(message)] { send(message); });
  }

 private:
  void once_stored(const Answer& answer, Loop::Task send) const;

  ManagerContext& manager_;
  Policy policy_;
  std::string secret_;
  std::shared_ptr<const ClusterView> view_;
  StatusCache::Status viewed_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

// One for each of the two protocols. They answer now or later, or throw `Error`.
using Serve = std::function<void(const Call&)>;
Serve client_service(Context& context);
Serve master_service(Context& context);

}  // namespace heddle::yarn
