#pragma once

#include <memory>

#include "actors/messages.hpp"
#include "actors/queue/queue_actor.hpp"
#include "runtime/base/loop/log.hpp"
#include "runtime/manager/session.hpp"
#include "runtime/manager/store/store.hpp"

namespace heddle {

/// What all the manager's parts build on.
struct ManagerCore {
  ManagerCore(Loop& own_loop, Store& own_store, Log own_log, Config first, Initiative initiative);

  /// Throws `Error` if there is no such job.
  const JobRecord& record_of(JobId job) const;
  /// Answers once what has been changed is on disk.
  void confirm(const Reply& reply, const wire::Body& answer = wire::Done{}) const;
  std::chrono::milliseconds since_1970() const;

  Loop& loop;
  Store& store;
  Log log;
  std::shared_ptr<const Config> config;
  ActorContext actors;
  QueueHandle queues;
};

}  // namespace heddle
