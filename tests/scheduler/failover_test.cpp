#include <list>

#include "protocol/wire/wire.hpp"
#include "runtime/base/loop/virtual_loop.hpp"
#include "runtime/base/net/leader_search.hpp"
#include "runtime/sim/cluster/sim_link.hpp"
#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

TEST_CASE("agents leave a leader that hangs, and their tasks run on under the next") {
  TestCluster cluster{{.offers_follow_events = true, .elections = true}};
  cluster.add_node("a", {.cpus = 2});
  const auto old = cluster.submit({.fence = true}, Script{.runs_for = 1h});

  cluster.pause_manager(10min);
  cluster.advance(5s);
  cluster.restart_manager();
  cluster.advance(1s);
  const auto next = cluster.submit({});
  CHECK(cluster.job(next).state == State::running);

  cluster.advance(1h);
  CHECK(cluster.job(old).state == State::succeeded);
  CHECK(cluster.processes().size() == 2);
  CHECK(cluster.broken_invariants() == Strings{});
}

/// Managers that only say who they are.
struct Managers {
  /// The address that it finds, or else the error.
  std::string search(const std::string& first) {
    const auto dialer_for = [this](const std::string& address) -> Dialer {
      return [this, address](const auto& connected, const auto& failed) {
        if (!directories.contains(address)) return failed(Error{"down", Error::Kind::unreachable});
        auto [near, far] = network.connect();
        far->start(
            {[this, address](const Frame&) { outcome = address; }, [](const std::string&) {}},
            1000);
        far->send(wire::encode({.body = directories.at(address)}));
        connected(near);
      };
    };
    const auto after = [this](auto delay, auto task) {
      timers.push_back(loop.after(delay, std::move(task)));
    };
    const auto speak = [](const std::shared_ptr<Link>& link) {
      link->send({0});
      link->close();
    };
    search_for_leader({dialer_for, after}, {first}, known, speak,
                      [this](const Error& fault) { outcome = fault.what(); });
    loop.advance(1min);
    return std::exchange(outcome, {});
  }

  VirtualLoop loop{0};
  SimLink network{loop, {}};
  std::list<Loop::Timer> timers;
  std::map<std::string, wire::Directory> directories;
  std::shared_ptr<KnownManagers> known = std::make_shared<KnownManagers>();
  std::string outcome;
};

TEST_CASE_METHOD(Managers, "a peer learns of managers, and never goes back to an earlier epoch") {
  directories = {{"a", {.managers = {"a", "b"}, .leads = false}},
                 {"b", {.managers = {"a", "b"}, .epoch = 9}}};
  CHECK(search("a") == "b");

  directories.erase("a");
  CHECK(search("a") == "b");

  directories = {{"a", {.managers = {"a", "b"}, .epoch = 8}}};
  CHECK_THAT(search("a"), Contains("is of epoch 8, and there has been one of 9"));

  directories["a"].realm = "another etcd";
  CHECK(search("a") == "a");

  directories["a"] = {.leads = false, .trouble = "etcd has no quorum"};
  CHECK(search("a") == "no manager can lead, since etcd has no quorum");
}

}  // namespace
}  // namespace heddle::testing
