#include "runtime/cli/progress.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "protocol/model/amounts.hpp"

namespace heddle::cli {
namespace {

// With its numbers, the line of a job of thousands of tasks still fits 80 columns.
constexpr std::size_t bar_width = 20;

/// In ASCII, which every terminal and locale draws one column wide. It rounds down, so that it is
/// full only at the end.
std::string bar_of(std::size_t ended, std::size_t running, std::size_t total) {
  std::string bar(bar_width * ended / total, '#');
  bar.resize(bar_width * (ended + running) / total, '=');
  bar.resize(bar_width, '.');
  return bar;
}

}  // namespace

using namespace std::chrono;

Moment this_moment() { return floor<Moment>(system_clock::now().time_since_epoch()); }

std::string date_of(Moment moment) {
  return fmt::format("{:%F %T %Z}", fmt::localtime(std::time_t{floor<seconds>(moment).count()}));
}

std::string roughly(milliseconds time) {
  if (time >= days{1}) return format_duration(floor<hours>(time));
  if (time >= hours{1}) return format_duration(floor<minutes>(time));
  return format_duration(floor<seconds>(std::max(time, 0ms)));
}

std::string progress_line(const JobSummary& job, std::chrono::milliseconds elapsed) {
  const auto& [total, running, succeeded, failed] = job.counts;
  if (total <= 1) {
    return fmt::format("job {} is {} ({})", job.id, running > 0 ? "running" : "pending",
                       roughly(elapsed));
  }
  const auto ended = succeeded + failed;
  auto line =
      fmt::format("job {} [{}] {}/{} done", job.id, bar_of(ended, running, total), ended, total);
  if (failed > 0) line += fmt::format(", {} failed", failed);
  return fmt::format("{}, {} running ({})", line, running, roughly(elapsed));
}

}  // namespace heddle::cli
