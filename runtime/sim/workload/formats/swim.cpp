// SWIM's MapReduce jobs. They are only sizes in bytes, so tasks and their times are derived.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "runtime/sim/workload/formats/read.hpp"

namespace heddle::workload {
namespace {

constexpr std::size_t swim_fields = 6;
constexpr Column job_name{0, "the job's name"};
constexpr Column submission{1, "the time of submission"};
constexpr Column input{3, "the size of the input"};
constexpr Column shuffle{4, "the size of the shuffle"};
constexpr Column output{5, "the size of the output"};

constexpr auto megabyte = static_cast<double>(limits::mib);
constexpr std::int64_t most_bytes = 1'000'000'000'000'000;
constexpr double bytes_per_second = 8 * megabyte;
constexpr double bytes_per_reducer = 1024 * megabyte;
constexpr std::chrono::seconds start_up{3};
constexpr double spread = 0.25;  // Or a large job's tasks would end in lockstep.
constexpr std::int64_t task_memory_mb = 1024;
constexpr std::uint32_t largest_small_job = 20;

double bytes_in(const Rows& rows, const Column& column) {
  return static_cast<double>(rows.whole(column, 0, most_bytes));
}

void divide_work(Job& job, double bytes, double bytes_per_task, const Rows& rows) {
  const auto tasks = std::max(std::ceil(bytes / bytes_per_task), 1.0);
  if (tasks > limits::tasks_per_job) {
    throw rows.fault(fmt::format("the job would have {:.0f} tasks, and the limit is {}", tasks,
                                 limits::tasks_per_job));
  }
  job.tasks = static_cast<std::uint32_t>(tasks);
  const std::chrono::duration<double> working{bytes / tasks / bytes_per_second};
  job.runs_for = start_up + std::chrono::round<Span>(working);
}

}  // namespace

std::optional<Workload> read_swim(const Source& source, const Assumptions& assumptions) {
  auto rows = Rows::find_record(source, '#', swim_fields);
  if (!rows) return std::nullopt;
  Workload workload{.format = Format::swim};
  warn_of_titles(workload, source, *rows);
  do {
    const auto read = bytes_in(*rows, input);
    const auto shuffled = bytes_in(*rows, shuffle);
    const auto written = bytes_in(*rows, output);

    Job maps{.name = rows->text(job_name),
             .arrives = rows->seconds(submission),
             .memory_mb = task_memory_mb,
             .replicas = read > 0 ? assumptions.replicas : 0,
             .spread = spread};
    divide_work(maps, read, static_cast<double>(assumptions.block_mb) * megabyte, *rows);
    maps.category = maps.tasks <= largest_small_job ? "small" : "large";
    add_job(workload, maps, *rows);
    if (shuffled == 0) continue;

    auto reduces = std::move(maps);
    reduces.name += "/reduce";
    reduces.follows = true;
    reduces.replicas = 0;
    divide_work(reduces, shuffled + written, bytes_per_reducer, *rows);
    add_job(workload, std::move(reduces), *rows);
  } while (rows->next());
  return workload;
}

}  // namespace heddle::workload
