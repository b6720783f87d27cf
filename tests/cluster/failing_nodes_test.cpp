#include <catch2/catch.hpp>
#include <sched.h>

#include "tests/cluster/cluster.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

TEST_CASE_METHOD(Cluster,
                 "a sweep succeeds though one node lacks its folder, and names that node") {
  auto& manager = start_manager();
  create_directories(path("nfs/project"));
  {
    const auto unmounted = PrivateMount::small_disk(path("nfs"), "size=1m");
    if (!unmounted) return;
    set_preparation([] { return ::unshare(CLONE_NEWNS) == 0; });
    start_agent("bare");
    set_preparation({});
  }
  start_agent("a1");
  start_agent("b1");

  const auto result = heddle("run -n 40 --cwd nfs/project -- sleep 0.05");
  CHECK(result.code == 0);
  CHECK_THAT(result.err, Contains("on bare: the node cannot enter the folder"));
  CHECK_THAT(node("bare")["reason"], Contains("job 1 avoids it") && Contains("nfs/project"));
  CHECK(manager.says("node bare is failing"));
}

TEST_CASE_METHOD(Cluster, "a command that no node has fails, and costs the nodes nothing") {
  start_manager();
  start_agent("a1");
  start_agent("b1");
  CHECK(heddle("run -n 20 -- pyhton").code == 127);
  for (const auto* name : {"a1", "b1"}) CHECK(node(name)["reason"] == "");
}

}  // namespace
}  // namespace heddle::testing
