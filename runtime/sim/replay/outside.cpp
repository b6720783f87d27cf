#include "runtime/sim/replay/outside.hpp"

#include <caf/send.hpp>

#include "actors/actor.hpp"
#include "actors/application/lease_actor.hpp"
#include "heddle/error.hpp"
#include "runtime/manager/actors.hpp"

namespace heddle {
namespace {

class OwnerActor final : public Actor<OwnerHandle> {
 public:
  OwnerActor(caf::actor_config& config, OutsideOwner::Listener listener)
      : Actor{config}, listener_{std::move(listener)} {}

  const char* name() const override { return "owner"; }

 private:
  behavior_type make_behavior() override {
    return {[this](msg::News& news) { listener_(news.app, std::move(news.events)); }};
  }

  OutsideOwner::Listener listener_;
};

}  // namespace

struct OutsideOwner::Handles {
  QueueHandle root;
  OwnerHandle owner;
  std::string refusal;

  msg::Answer answer() {
    return [this](const std::string& why) { refusal = why; };
  }
};

OutsideOwner::OutsideOwner(VirtualLoop& loop, const manager::Actors& actors, Listener listener)
    : loop_{loop},
      handles_{std::make_unique<Handles>(actors.root,
                                         loop.actors().spawn<OwnerActor>(std::move(listener)))} {}

OutsideOwner::~OutsideOwner() {
  caf::anon_send_exit(handles_->owner, caf::exit_reason::user_shutdown);
  loop_.run_actors();
}

void OutsideOwner::call(auto message) {
  caf::anon_send(handles_->root, std::move(message));
  loop_.settle();
  if (!handles_->refusal.empty()) throw Error{std::exchange(handles_->refusal, {})};
}

void OutsideOwner::declare_label(const std::string& label, bool exclusive) {
  call(msg::DeclareLabel{label, exclusive, handles_->answer()});
}

Admission OutsideOwner::submit(Submission submission) {
  Admission admission;
  const auto admitted = [&](Admission given) -> ApplicationHandle {
    admission = std::move(given);
    return spawn_lease(loop_.actors(), handles_->root, admission.app, handles_->owner);
  };
  call(msg::Submit{std::move(submission), admitted, handles_->answer()});
  return admission;
}

void OutsideOwner::ask(AppId app, std::vector<Ask> asks) {
  call(msg::Asks{app, std::move(asks), handles_->answer()});
}

void OutsideOwner::blacklist(AppId app, std::vector<std::string> add,
                             std::vector<std::string> remove) {
  call(msg::Blacklist{app, std::move(add), std::move(remove)});
}

void OutsideOwner::release(std::vector<GrantId> grants) { call(msg::Release{std::move(grants)}); }

void OutsideOwner::finish(AppId app) { call(msg::Finish{app}); }

void OutsideOwner::preempt() { call(msg::Round{}); }

void audit(VirtualLoop& loop, const manager::Actors& actors,
           std::function<void(const Ledger&)> on_ledger, std::function<void(const Leaf&)> on_leaf) {
  loop.settle();
  caf::anon_send(actors.root, msg::Audit{std::move(on_ledger), std::move(on_leaf)});
  loop.settle();
}

}  // namespace heddle
