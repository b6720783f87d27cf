#include "runtime/cli/task_tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "protocol/model/amounts.hpp"
#include "protocol/model/causes.hpp"
#include "protocol/model/job_update.hpp"
#include "protocol/model/wording.hpp"
#include "runtime/cli/table.hpp"

namespace heddle::cli {
namespace {

constexpr std::size_t examples = 20;

/// Its last preemption is told even when later attempts have had other things to say.
std::string message_of(const TaskStatus& task) {
  if (task.preempted_by.empty()) return task.message;
  const auto preemption = word(make_cause("preempted", task.preempted_by));
  return task.message == preemption ? preemption
                                    : fmt::format("{}{}last {}", task.message,
                                                  task.message.empty() ? "" : "; ", preemption);
}

std::string memory_of(const Consumption& used) {
  return used.peak_memory_mb > 0 ? format_megabytes(static_cast<double>(used.peak_memory_mb)) : "";
}

std::string cpu_time_of(const Consumption& used) {
  using namespace std::chrono;
  if (used.peak_memory_mb == 0) return "";
  if (used.cpu_time >= minutes{1}) return format_duration(round<seconds>(used.cpu_time));
  return fmt::format("{:.2f}s", duration<double>{used.cpu_time}.count());
}

std::string state_table(std::span<const TaskStatus> tasks, std::uint32_t total, Palette palette) {
  struct Sum {
    TaskSet tasks;
    Consumption used;
  };
  std::map<State, Sum> sums;
  for (const auto& task : tasks) {
    auto& [members, used] = sums[task.state];
    const auto next = &task == &tasks.back() ? total : (&task + 1)->index;
    members.append({task.index, next - 1});
    used.cpu_time += task.consumption.cpu_time;
    used.peak_memory_mb = std::max(used.peak_memory_mb, task.consumption.peak_memory_mb);
  }
  Table table{{"STATE", "TASKS", "HIGHEST PEAK MEMORY", "TOTAL CPU TIME", "WHICH"}};
  for (const auto& [state, sum] : sums) {
    table.add({state_cell(state), std::to_string(sum.tasks.size()), memory_of(sum.used),
               cpu_time_of(sum.used), to_string(sum.tasks)});
  }
  return table.render(palette);
}

}  // namespace

std::string task_table(std::span<const TaskStatus> tasks, Palette palette) {
  Table table{{"TASK", "STATE", "NODE", "ADDRESS", "LOCALITY", "DEVICES", "EXIT", "ATTEMPTS",
               "PREEMPTIONS", "PEAK MEMORY", "CPU TIME", "OUTPUT", "MESSAGE"}};
  for (const auto& task : tasks) {
    table.add({std::to_string(task.index), state_cell(task.state), task.node, task.address,
               task.node.empty() ? "" : std::string{to_string(task.locality)},
               fmt::to_string(fmt::join(task.devices, ",")),
               task.exit_code ? std::to_string(*task.exit_code) : "", std::to_string(task.attempts),
               task.preemptions > 0 ? std::to_string(task.preemptions) : "",
               memory_of(task.consumption), cpu_time_of(task.consumption),
               fmt::to_string(fmt::join(task.output_files, ",")), message_of(task)});
  }
  return table.render(palette);
}

std::string task_digest(std::span<const TaskStatus> tasks, std::uint32_t total, Palette palette) {
  std::vector<TaskStatus> notable;
  const auto take = [&](auto is_notable) {
    for (const auto& task : tasks) {
      if (notable.size() < examples && is_notable(task.state)) notable.push_back(task);
    }
  };
  take(is_failure);
  take([](State state) { return state == State::running; });
  return fmt::format("{}\n{}--all lists all {} tasks\n", state_table(tasks, total, palette),
                     notable.empty() ? "" : task_table(notable, palette) + '\n', total);
}

}  // namespace heddle::cli
