#pragma once

#include "actors/application/drivers/task_driver.hpp"

namespace heddle {

/// Runs tasks that know nothing of each other. Each starts, fails and is retried by itself.
class ArrayDriver final : public TaskDriver {
 public:
  using TaskDriver::TaskDriver;

 private:
  std::optional<Backlog::Taken> choose_task(const Grant& grant) override;
  void launch(Running& running, Launch launch, const Site& site) override;
  void settle(Running ended, Outcome outcome) override;
  void restore_ended(const AttemptRecord& record) override;
  void requeue(const TaskSet& tasks, const JobUpdate& history) override;
};

}  // namespace heddle
