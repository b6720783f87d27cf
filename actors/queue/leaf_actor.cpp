#include "actors/queue/leaf_actor.hpp"

#include "actors/actor.hpp"
#include "actors/queue/contention/round.hpp"
#include "actors/queue/explain.hpp"
#include "actors/queue/leaf.hpp"

namespace heddle {
namespace {

/// Answers any change or question with a report. Between those, the root may use its books.
class LeafActor final : public Actor<LeafHandle> {
 public:
  LeafActor(caf::actor_config& config, RootHandle root, std::shared_ptr<const Ledger> ledger,
            std::shared_ptr<Leaf> books)
      : Actor{config},
        root_{std::move(root)},
        ledger_{std::move(ledger)},
        books_{std::move(books)},
        leaf_{*books_} {}

  const char* name() const override { return "leaf"; }

 private:
  behavior_type make_behavior() override {
    return {
        [this](const Review& review) { send(root_, leaf_.review(review)); },
        [this](const msg::Round&) {
          auto answer = leaf_.report();
          answer.appetite = appetite_of(leaf_);
          send(root_, std::move(answer));
        },
        [this](const msg::Requests& asked) {
          leaf_.ask(asked.app, asked.requests);
          report();
        },
        [this](const msg::Adjust& adjust) {
          leaf_.adjust(adjust.app, adjust.adjustment);
          report();
        },
        [this](const msg::Blacklist& list) {
          leaf_.blacklist(list.app, list.add, list.remove);
          report();
        },
        [this](Applicant& applicant) {
          leaf_.admit(std::move(applicant));
          report();
        },
        [this](const msg::Finish& finish) {
          leaf_.finish(finish.app);
          report();
        },
        [this](const Revised& revised) {
          leaf_.revise(revised);
          report();
        },
        [this](RecentUsage& usage) {
          leaf_.learn(std::move(usage), now());
          report();
        },
        [this](const msg::Refresh&) {
          leaf_.refresh();
          report();
        },
        [this](const msg::Explain& question) {
          auto answer = leaf_.report();
          for (const auto app : question.apps) {
            answer.explained.push_back({app, explain(leaf_, app, now(), question.detail)});
          }
          send(root_, std::move(answer));
        },
        [this](const msg::Audit& audit) {
          audit.leaf(leaf_);
          report();
        },
    };
  }

  void report() { send(root_, leaf_.report()); }

  RootHandle root_;
  std::shared_ptr<const Ledger> ledger_;
  std::shared_ptr<Leaf> books_;
  Leaf& leaf_;
};

}  // namespace

LeafHandle spawn_leaf(caf::actor_system& system, RootHandle root,
                      std::shared_ptr<const Ledger> ledger, std::shared_ptr<Leaf> books) {
  return system.spawn<LeafActor>(std::move(root), std::move(ledger), std::move(books));
}

}  // namespace heddle
