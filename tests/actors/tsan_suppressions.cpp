// The lock-free queues and the shutdown of CAF's thread pool, which ThreadSanitizer cannot follow
// in a library built without it. No code of Heddle's runs beneath these functions.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __tsan_default_options() { return "history_size=7"; }
extern "C" const char* __tsan_default_suppressions() {
  return "race:caf::detail::double_ended_queue\n"
         "race:caf::scheduler::coordinator<*>::enqueue\n"
         "race:caf::scheduler::coordinator<*>::stop\n"
         "race:stop_thread_pool\n"
         "race:caf::scheduler::worker<*>::exec_later\n";
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
