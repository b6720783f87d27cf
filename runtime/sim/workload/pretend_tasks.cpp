#include "runtime/sim/workload/pretend_tasks.hpp"

namespace heddle::workload {

void PretendTasks::start(LocalAgent& agent, const Launch& launch, std::optional<Span> run_time) {
  auto& task = tasks_[launch.key] = {.agent = &agent, .outcome = {State::succeeded, 0}};
  if (!run_time) return;
  if (launch.time_limit > Span{0} && *run_time > launch.time_limit) {
    run_time = launch.time_limit;
    task.outcome = {State::timed_out, exit_code::timed_out};
  }
  task.ends = loop_.now() + *run_time;
  const auto ending = endings_.emplace(task.ends, launch.key).first;
  if (ending == endings_.begin()) set_alarm();
}

// As on a real node, a task that ends within its grace period counts as preempted.
void PretendTasks::notify(const Notice& notice) {
  auto& task = tasks_.at(notice.key);
  if (task.ends <= loop_.now() + notice.grace) task.outcome = {State::preempted, 0, notice.reason};
}

void PretendTasks::drop(const AttemptKey& key) {
  endings_.erase({tasks_.extract(key).mapped().ends, key});
}

// Together, so that the scheduler does not give a gang's nodes away one at a time.
void PretendTasks::end_those_due() {
  while (!endings_.empty() && endings_.begin()->first <= loop_.now()) {
    const auto ended = tasks_.extract(endings_.extract(endings_.begin()).value().second);
    ended.mapped().agent->finish(ended.key(), ended.mapped().outcome);
  }
  if (!endings_.empty()) set_alarm();
}

void PretendTasks::set_alarm() {
  alarm_ = loop_.after(endings_.begin()->first - loop_.now(), [this] { end_those_due(); });
}

}  // namespace heddle::workload
