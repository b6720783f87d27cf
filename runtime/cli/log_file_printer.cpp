#include "runtime/cli/log_file_printer.hpp"

#include <fmt/core.h>

#include "protocol/model/text.hpp"

namespace heddle::cli {

LogFilePrinter::LogFilePrinter(Console& console, Relay& relay, const JobSummary& job,
                               Watcher& watcher)
    : console_{console}, job_{job.id} {
  if (job.application.empty()) {
    if (watcher.file.empty()) return;
    throw Error{fmt::format(
        "job {} is no YARN application, so it has no log folder; leave out --file", job.id)};
  }
  const auto print_stream = watcher.on_output;
  if (!watcher.file.empty()) {
    if (watcher.file != "stdout" && watcher.file != "stderr") missing_ = watcher.file;
    watcher.on_file = [this, print_stream](const TaskStatus& attempt, auto, auto bytes) {
      missing_.clear();
      if (!bytes.empty()) print_stream(attempt, Stream::out, bytes);
    };
    return;
  }
  watcher.on_output = [this, print_stream](const TaskStatus& attempt, Stream stream, auto bytes) {
    if (stream == Stream::out && !heading_.empty()) head(attempt, "stdout");
    has_printed_ = has_printed_ || stream == Stream::out;
    print_stream(attempt, stream, bytes);
  };
  watcher.on_file = [this, &relay](const TaskStatus& attempt, auto name, auto bytes) {
    relay.finish();  // Or an unfinished line of stdout would land under this heading.
    head(attempt, name);
    console_.write(Stream::out, bytes);
    console_.require_output();
  };
}

void LogFilePrinter::head(const TaskStatus& attempt, std::string_view name) {
  auto heading = fmt::format("==> task {}: {} <==\n", attempt.index, printable(name));
  if (heading == heading_) return;
  heading_ = std::move(heading);
  console_.write(Stream::out, std::exchange(has_printed_, true) ? '\n' + heading_ : heading_);
}

void LogFilePrinter::finish() const {
  if (missing_.empty()) return;
  throw Error{fmt::format("no log file {} was found; 'heddle logs {}' shows all that there are",
                          quote(missing_), job_)};
}

}  // namespace heddle::cli
