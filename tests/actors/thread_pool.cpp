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

#ifdef __SANITIZE_THREAD__
// These take the place of the library's own, so that ThreadSanitizer sees who lets go last.
namespace caf {

void intrusive_ptr_release_weak(actor_control_block* actor) {
  if (--actor->weak_refs == 0) actor->block_dtor(actor);
}

void intrusive_ptr_release(actor_control_block* actor) {
  if (--actor->strong_refs > 0) return;
  actor->data_dtor(actor->get());
  intrusive_ptr_release_weak(actor);
}

void ref_counted::deref() const noexcept {
  if (--rc_ == 0) request_deletion(true);
}

}  // namespace caf
#endif
