// The Standard Workload Format of the Parallel Workloads Archive.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/sim/workload/formats/read.hpp"

namespace heddle::workload {
namespace {

constexpr std::size_t fields = 18;
constexpr Column name{0, "the job's number"};
constexpr Column submitted{1, "the time of submission"};
constexpr Column run_time{3, "the run time"};
constexpr Column allocated{4, "the number of processors"};
constexpr Column requested{7, "the number of processors requested"};
constexpr Column time_requested{8, "the time requested"};
constexpr Column memory_requested{9, "the memory requested"};
constexpr Column user{11, "the user's number"};
constexpr Column group{12, "the group's number"};
constexpr Column queue{14, "the queue's number"};

constexpr double most_kilobytes = 1e12;
constexpr std::int64_t most_id = 1'000'000'000'000;
/// The header's figure is often missing, and no job should wait for what nobody recorded.
constexpr std::int64_t ample_memory_mb = std::int64_t{1} << 24;

std::string named(const Rows& rows, const Column& column, std::string_view prefix) {
  const auto id = rows.whole(column, -1, most_id);
  return id < 0 ? "" : fmt::format("{}{}", prefix, id);
}

/// Nothing, for one that never ran.
std::optional<Job> job_of(const Rows& rows) {
  const auto arrives = rows.seconds_if_known(submitted);
  const auto runs_for = rows.seconds_if_known(run_time);
  auto processors = rows.whole(allocated, -1, limits::tasks_per_job);
  if (processors <= 0) processors = rows.whole(requested, -1, limits::tasks_per_job);
  if (!arrives || runs_for <= Span{0} || processors <= 0) return std::nullopt;

  const auto kilobytes = std::max(rows.number(memory_requested, -1, most_kilobytes), 0.0);
  const auto limit = rows.seconds_if_known(time_requested).value_or(Span{0});
  Job job{.name = rows.text(name),
          .group = named(rows, group, "group"),
          .category = named(rows, queue, "queue"),
          .arrives = *arrives,
          .tasks = static_cast<std::uint32_t>(processors),
          .gang = processors > 1,
          .memory_mb = std::llround(std::ceil(kilobytes / limits::kib)),
          .runs_for = runs_for,
          .time_limit = std::min<Span>(limit, limits::time_limit)};
  if (auto known = named(rows, user, "user"); !known.empty()) job.user = std::move(known);
  return job;
}

/// From a line such as "; MaxProcs: 100".
std::int64_t header_count(const Source& source, std::string_view key) {
  std::string_view text = source.text;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto line = trim(take_line(text));
    if (!line.starts_with(';')) continue;
    const auto parts = split_list(to_lower(line.substr(1)), ':');
    if (parts.size() < 2 || parts[0] != key) continue;
    const auto digits = parts[1].substr(0, parts[1].find_first_of(" \t"));
    if (const auto count = to_number<std::int32_t>(digits)) return std::max(*count, 0);
    if (digits.find_first_of("0123456789") != 0) return 0;  // Such as "unknown".
    throw Error{fmt::format("{}, line {}: {} is not a plain whole number", printable(source.name),
                            number, quote(digits))};
  }
  return 0;
}

std::vector<Node> machine_of(const Source& source) {
  auto count = header_count(source, "maxnodes");
  auto processors = header_count(source, "maxprocs");
  if (processors == 0) processors = count;
  if (count == 0 || count > processors) count = processors;
  if (count > limits::workload_nodes) return {};

  std::vector<Node> nodes;
  for (std::int64_t at = 0; at < count; ++at) {
    const auto cpus = processors / count + (at < processors % count ? 1 : 0);
    nodes.push_back({.name = fmt::format("node-{}", at + 1),
                     .cpus = static_cast<double>(cpus),
                     .memory_mb = ample_memory_mb,
                     .memory_is_made_up = true});
  }
  return nodes;
}

}  // namespace

std::optional<Workload> read_swf(const Source& source) {
  auto rows = Rows::find_record(source, ';', fields);
  if (!rows) return std::nullopt;
  Workload workload{.format = Format::swf, .nodes = machine_of(source)};
  warn_of_titles(workload, source, *rows);
  std::size_t never_ran = 0;
  do {
    if (auto job = job_of(*rows)) {
      add_job(workload, std::move(*job), *rows);
    } else {
      ++never_ran;
    }
  } while (rows->next());

  if (never_ran > 0) {
    workload.warnings.push_back(
        fmt::format("{} job(s) of {} are left out, since they have no time or no processors",
                    never_ran, printable(source.name)));
  }
  return workload;
}

}  // namespace heddle::workload
