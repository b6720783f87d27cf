#include "runtime/sim/replay/replay.hpp"

#include <ostream>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "actors/queue/leaf.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/overloaded.hpp"
#include "protocol/model/text.hpp"
#include "runtime/sim/cluster/simulation.hpp"
#include "runtime/sim/replay/outside.hpp"
#include "runtime/sim/replay/trace.hpp"

namespace heddle {
namespace {

using Json = nlohmann::json;
using namespace std::chrono_literals;

/// Plays the part of every application master, and writes down what the scheduler tells them.
class Player {
 public:
  Player(const trace::Settings& config, Translation translation)
      : translate_{std::move(translation)},
        simulation_{std::make_shared<Simulation>(
            TestCluster::Options{.config = translate_(config), .heartbeat_period = 0ms})},
        owner_{simulation_->loop(), simulation_->manager().actors(),
               std::bind_front(&Player::hear, this)} {}

  Json play(const trace::Step& step) {
    simulation_->loop().advance(1ms);
    report_ = Json::object();
    std::visit([this](const auto& each) { apply(each); }, step);
    report_news(std::exchange(news_, {}));
    return std::move(report_);
  }

 private:
  using Container = std::pair<AppId, std::uint32_t>;

  /// Each in the order in which it is reported.
  struct News {
    std::map<std::uint64_t, std::pair<AppId, Grant>> grants;
    std::map<Container, int> reserved;
    std::set<Container> unreserved;
    std::set<Container> marked;
    std::set<Container> killed;
    std::set<AppId> activated;
  };

  void hear(AppId app, const std::vector<Event>& events) {
    for (const auto& event : events) {
      std::visit(
          Overloaded{
              [&](const Grant& grant) { news_.grants[grant.id.serial] = {app, grant}; },
              [&](const Reserved& made) { news_.reserved[{app, made.number}] = made.priority; },
              [&](const Unreserved& gone) { news_.unreserved.emplace(app, gone.number); },
              [&](const Warned& warned) { news_.marked.emplace(app, warned.number); },
              [&](const Revoked& gone) { news_.killed.emplace(app, gone.number); },
              [&](const Activated&) { news_.activated.insert(app); }, [](const auto&) {}},
          event);
    }
  }

  void apply(const trace::AddLabel& step) { owner_.declare_label(step.label, step.exclusive); }
  void apply(const trace::AddNode& step) { simulation_->add_machine({.node = step.node}); }
  void apply(const trace::RemoveNode& step) { simulation_->remove_machine(step.node); }
  void apply(const trace::Preempt&) { owner_.preempt(); }
  void apply(const trace::Advance& step) { simulation_->loop().advance(step.span); }
  void apply(const trace::Blacklist& step) {
    owner_.blacklist(id_of(step.app), step.add, step.remove);
  }
  void apply(const trace::FinishApp& step) { owner_.finish(id_of(step.app)); }

  void apply(const trace::Submit& step) {
    if (ids_.contains(step.app)) {
      throw Error{fmt::format("there is already an application {}", quote(step.app))};
    }
    report_state([&] {
      const auto admission = owner_.submit(step.submission);
      ids_[step.app] = admission.app;
      names_[admission.app] = step.app;
      report_["queue"] = admission.queue;
      report_["priority"] = admission.priority;
      if (news_.activated.erase(admission.app) == 0) report_["state"] = "pending";
    });
  }

  void apply(const trace::Asks& step) {
    const auto app = id_of(step.app);
    report_state([&] { owner_.ask(app, step.asks); });
  }

  void apply(const trace::Reload& step) {
    report_state([&] { simulation_->reload(translate_(step.config)); });
  }

  void apply(const trace::Heartbeat& step) {
    simulation_->machine(step.node).heartbeat();
    audit(
        simulation_->loop(), simulation_->manager().actors(),
        [this](const Ledger& ledger) { kinds_ = ledger.kinds(); },
        [this](const Leaf& leaf) { report_missed(leaf); });
  }

  void apply(const trace::FinishContainer& step) {
    const auto found = grants_.find(step.container);
    if (found == grants_.end()) {
      throw Error{fmt::format("there is no container {}", quote(step.container))};
    }
    owner_.release({found->second});
  }

  void report_state(auto attempt) {
    report_["state"] = "accepted";
    try {
      attempt();
    } catch (const Error&) {
      report_["state"] = "rejected";
    }
  }

  void report_missed(const Leaf& leaf) {
    for (const auto& [id, app] : leaf.apps()) {
      for (const auto& demand : app.demands) {
        if (demand.counters.missed == 0) continue;
        report_["missed"][names_.at(id)][std::to_string(demand.priority)] = demand.counters.missed;
      }
    }
  }

  void report_news(const News& news) {
    for (const auto& [serial, granted] : news.grants) {
      const auto& [app, grant] = granted;
      const auto container = name_of({app, grant.number});
      grants_[container] = grant.id;
      report_["allocated"].push_back({{"container", container},
                                      {"app", names_.at(app)},
                                      {"priority", grant.priority},
                                      {"locality", to_string(grant.level)},
                                      {"resources", in_yarn_names(grant.size)}});
    }
    for (const auto& [container, priority] : news.reserved) {
      report_["reserved"].push_back({{"container", name_of(container)}, {"priority", priority}});
    }
    for (const auto& each : news.unreserved) report_["unreserved"].push_back(name_of(each));
    for (const auto& each : news.marked) report_["marked"].push_back(name_of(each));
    for (const auto& each : news.killed) report_["killed"].push_back(name_of(each));
    for (const auto app : news.activated) report_["activated"].push_back(names_.at(app));
  }

  Json in_yarn_names(const Resource& size) const {
    auto resources = Json::object();
    for (const auto& [kind, amount] : kinds_->amounts(size)) {
      if (amount != 0) resources[yarn_kind(kind)] = static_cast<std::int64_t>(amount);
    }
    return resources;
  }

  std::string name_of(const Container& container) const {
    return fmt::format("{}.{}", names_.at(container.first), container.second);
  }

  AppId id_of(const std::string& app) const {
    if (const auto found = ids_.find(app); found != ids_.end()) return found->second;
    throw Error{fmt::format("there is no application {}", quote(app))};
  }

  Translation translate_;
  std::shared_ptr<Simulation> simulation_;
  std::map<std::string, AppId> ids_;
  std::map<AppId, std::string> names_;
  std::map<std::string, GrantId> grants_;
  std::optional<Kinds> kinds_;
  News news_;
  Json report_;
  OutsideOwner owner_;
};

}  // namespace

TestCluster::Configuration as_recorded(const trace::Settings& settings) {
  // No settings at all would mean Heddle's defaults.
  if (settings.empty()) throw Error{"the configuration has no queues"};
  return {.yarn = settings};
}

void replay(const std::filesystem::path& trace, std::ostream& out, const Translation& translation) {
  const auto [config, steps] = trace::read(trace);
  std::string place;
  try {
    Player player{config, translation};
    for (std::size_t index = 0; index < steps.size(); ++index) {
      place = fmt::format("step {}: ", index + 1);
      out << player.play(steps[index]).dump(-1, ' ', true) << '\n';
    }
  } catch (const Error& error) {
    throw Error{fmt::format("{}: {}{}", printable(trace.string()), place, error.what())};
  }
}

}  // namespace heddle
