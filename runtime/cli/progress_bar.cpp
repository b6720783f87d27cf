#include "runtime/cli/progress_bar.hpp"

#include <fmt/core.h>

#include "runtime/cli/clock_text.hpp"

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
