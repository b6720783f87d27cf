#include "runtime/cli/relay.hpp"

#include <fmt/core.h>

#include "runtime/client/forms/gap_mark.hpp"

namespace heddle::cli {
namespace {

LineMerger merger(Console& console, Stream stream) {
  return {[&console, stream](std::string_view bytes) { console.write(stream, bytes); }, {}};
}

LineMerger::Source source_of(const TaskStatus& attempt) {
  return {attempt.index, attempt.attempts};
}

}  // namespace

Relay::Relay(Console& console, bool many_tasks)
    : console_{console},
      many_tasks_{many_tasks},
      out_{merger(console, Stream::out)},
      err_{merger(console, Stream::err)} {}

void Relay::pass(const TaskStatus& attempt, Stream stream, std::string_view bytes) {
  if (many_tasks_) {
    (stream == Stream::out ? out_ : err_).add(source_of(attempt), bytes);
  } else {
    console_.write(stream, bytes);
  }
}

void Relay::mark_gap(const TaskStatus& attempt, Stream stream, std::uint64_t bytes) {
  is_whole_ = false;
  pass(attempt, stream, gap_mark(bytes, attempt.node));
}

void Relay::attempt_changed(const TaskStatus& attempt) {
  if (is_final(attempt.state)) finish(attempt);
}

void Relay::output_lost(const TaskStatus& attempt, std::string_view why) {
  if (attempt.state == State::succeeded) is_whole_ = false;
  finish(attempt);
  console_.say(fmt::format("output of task {} is missing: {}", attempt.index, why));
}

void Relay::finish(const TaskStatus& attempt) {
  out_.finish(source_of(attempt));
  err_.finish(source_of(attempt));
}

void Relay::finish() {
  out_.finish_all();
  err_.finish_all();
}

}  // namespace heddle::cli
