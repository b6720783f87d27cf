#include <fmt/format.h>

#include "runtime/base/csv.hpp"
#include "runtime/sim/workload/report/report.hpp"

namespace heddle::workload {

std::string placement_row(const Job& job, const TaskStatus& task) {
  const auto name = job.tasks == 1 ? job.name : fmt::format("{}#{}", job.name, task.index);
  return csv_line({name, task.node, fmt::to_string(fmt::join(task.devices, "|"))});
}

}  // namespace heddle::workload
