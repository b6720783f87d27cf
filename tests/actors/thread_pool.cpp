#include "tests/actors/thread_pool.hpp"

#include <caf/policy/work_stealing.hpp>
#include <caf/scheduler/coordinator.hpp>

namespace heddle {
namespace {

/// With a policy of its own the pool is compiled here, where ThreadSanitizer can follow its
/// lock-free queues. Debian's library was built without it.
struct WorkStealing : caf::policy::work_stealing {};

}  // namespace

void use_thread_pool(caf::actor_system_config& config) {
  config.set("scheduler.max-threads", 4);
  config.set("scheduler.max-throughput", 3);
  config.load<caf::scheduler::coordinator<WorkStealing>>();
}

}  // namespace heddle
