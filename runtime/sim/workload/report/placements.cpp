#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/sim/workload/report/report.hpp"

namespace heddle::workload {
namespace {

/// A spreadsheet would run a cell that begins like a formula, quoted or not.
std::string as_cell(std::string_view text) {
  auto cell = printable(text);
  if (cell.find_first_of("=+-@") == 0) cell.insert(0, "'");
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  return fmt::format("\"{}\"", boost::replace_all_copy(cell, "\"", "\"\""));
}

}  // namespace

std::string placement_row(const Job& job, const TaskStatus& task) {
  const auto name = job.tasks == 1 ? job.name : fmt::format("{}#{}", job.name, task.index);
  return fmt::format("{},{},{}\n", as_cell(name), as_cell(task.node), fmt::join(task.devices, "|"));
}

}  // namespace heddle::workload
