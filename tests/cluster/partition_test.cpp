// A node that the network cuts off, with packets dropped by nftables.

#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>

#include "runtime/base/posix/descriptor.hpp"
#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

/// It has no name, and ends with this descriptor and the processes in it. Empty if not allowed.
Descriptor make_network_namespace() {
  int made = -1;
  std::thread{[&made] {  // So that the test itself stays where it is.
    if (::unshare(CLONE_NEWNET) != 0) return;
    made = ::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
  }}
      .join();
  return Descriptor{made};
}

/// Two namespaces and a cable. The node "far" is in one, and everything else is in the other.
class TwoSites : public Cluster {
 public:
  /// If not, the test should return.
  bool lay_cable() {
    if (!near_ || !far_) {
      WARN("SKIPPED: cannot make a network namespace");
      return false;
    }
    const auto first = configure(
        near_, fmt::format("nft add table inet cut; "
                           "ip link add cable type veth peer name cable netns /proc/{}/fd/{}",
                           ::getpid(), far_.get()));
    if (first.code != 0) {
      WARN("SKIPPED: cannot use nft and ip here: " << first.err);
      return false;
    }
    on_both_sides(R"(
      ip link set lo up
      ip link set cable up
      nft add table inet cut
      nft add chain inet cut input '{ type filter hook input priority 0; }')");
    REQUIRE(configure(near_, "ip address add 192.0.2.1/30 dev cable") == Result{});
    REQUIRE(configure(far_, "ip address add 192.0.2.2/30 dev cable") == Result{});
    return true;
  }

  /// Only "far" has joined, so the first tasks go there.
  void start_cluster(const std::string& node_timeout) {
    start_manager("--listen 192.0.2.1:0 --node-timeout " + node_timeout);
    move_to(far_);
    start_agent("far");
    move_to(near_);
  }

  void cut() { on_both_sides("nft add rule inet cut input iifname cable counter drop"); }
  void heal() { on_both_sides("nft flush chain inet cut input"); }

  bool drops_a_packet_from_far() {
    return eventually(
        [this] { return configure(near_, "nft list ruleset | grep 'packets [1-9]'").code == 0; });
  }

 private:
  // A command that cannot enter does not start, so none ever sees the machine's own network.
  void move_to(const Descriptor& site) {
    set_preparation([site = site.get()] { return ::setns(site, CLONE_NEWNET) == 0; });
  }

  Result configure(const Descriptor& site, const std::string& script) {
    move_to(site);
    auto result = shell("set -e; PATH=$PATH:/usr/sbin:/sbin; " + script);
    move_to(near_);
    return result;
  }

  void on_both_sides(const std::string& script) {
    REQUIRE(configure(near_, script) == Result{});
    REQUIRE(configure(far_, script) == Result{});
  }

  Descriptor near_ = make_network_namespace();
  Descriptor far_ = make_network_namespace();
};

TEST_CASE_METHOD(TwoSites, "a cut-off task runs elsewhere too, until its node returns") {
  if (!lay_cable()) return;
  start_cluster("3s");
  auto& run = start("run --retries 0", "echo $$ > $HEDDLE_NODE.pid; await go; echo $HEDDLE_NODE");
  const auto stale = pid_in("far.pid");
  start_agent("near");

  cut();
  const auto second = pid_in("near.pid");
  CHECK(node("far")["state"] == "lost");
  CHECK(is_alive(stale));

  heal();
  CHECK(eventually([&] { return !is_alive(stale); }));
  CHECK(heddle("run --require far -- true").code == 0);
  CHECK(is_alive(second));

  write("go");
  const auto result = run.finish();
  CHECK(result.code == 0);
  CHECK(result.out == "near\n");
  CHECK_THAT(result.err, Contains("was lost on far"));
  CHECK(task("1")["attempts"] == 2);
}

TEST_CASE_METHOD(TwoSites, "a cut-off task under --fence is gone before its next attempt") {
  if (!lay_cable()) return;
  start_cluster("3s");
  const auto job = submit("--fence", R"(
    if [ $HEDDLE_NODE = far ]; then trap '' TERM; echo $$ > pid; await never; fi
    if [ -e /proc/$(cat pid) ]; then echo overlapping; else echo alone; fi)");
  REQUIRE(is_alive(pid_in("pid")));
  start_agent("near");

  cut();
  CHECK(heddle("wait " + job) == Result{});
  CHECK(heddle("logs " + job).out == "alone\n");
  CHECK(task(job)["attempts"] == 2);
}

TEST_CASE_METHOD(TwoSites, "a short partition changes nothing") {
  if (!lay_cable()) return;
  start_cluster("8s");
  // They outlive the timeout, counted from the cut.
  const auto* const script = "echo before; await cut; echo during; sleep 9; echo after";
  auto& ordinary = start("run", script);
  REQUIRE(ordinary.prints("before\n"));
  auto& fenced = start("run --fence", script);
  REQUIRE(fenced.prints("before\n"));
  start_agent("near");

  cut();
  write("cut");
  REQUIRE(drops_a_packet_from_far());
  CHECK(heddle("run --require near -- sleep 1") == Result{});
  CHECK(ordinary.out() == "before\n");
  heal();

  CHECK(ordinary.finish() == Result{0, "before\nduring\nafter\n", ""});
  CHECK(fenced.finish() == ordinary.finish());
  CHECK(task("1")["attempts"] == 1);
  CHECK(task("2")["attempts"] == 1);
}

}  // namespace
}  // namespace heddle::testing
