#include <array>
#include <cerrno>
#include <future>
#include <random>
#include <string>
#include <thread>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <pty.h>
#include <sys/wait.h>

#include "protocol/model/text.hpp"
#include "runtime/base/posix/descriptor.hpp"
#include "runtime/cli/interruption.hpp"
#include "runtime/cli/relay.hpp"
#include "runtime/cli/status_reporter.hpp"
#include "runtime/cli/text_reports.hpp"

namespace heddle::cli {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

/// A pipe or a terminal, and what comes out of its other end.
struct Capture {
  static Capture pipe() {
    std::array<int, 2> ends{};
    REQUIRE(::pipe(ends.data()) == 0);
    return {Descriptor{ends[0]}, Descriptor{ends[1]}};
  }

  static Capture terminal() {
    std::array<int, 2> ends{};
    REQUIRE(::openpty(ends.data(), &ends[1], nullptr, nullptr, nullptr) == 0);
    return {Descriptor{ends[0]}, Descriptor{ends[1]}};
  }

  std::string read_to_end() const {
    std::string text;
    std::array<char, 4096> piece{};
    for (ssize_t size = 0; (size = ::read(reader.get(), piece.data(), piece.size())) > 0;) {
      text.append(piece.data(), static_cast<std::size_t>(size));
    }
    return text;
  }

  std::string text() {
    writer = {};
    return read_to_end();
  }

  Descriptor reader;
  Descriptor writer;
};

struct Merged {
  explicit Merged(LineMerger::Bounds bounds = {})
      : lines{[this](std::string_view bytes) { text += bytes; }, bounds} {}

  std::string text;
  LineMerger lines;
};

TEST_CASE("lines stay whole and in order however their bytes are cut") {
  std::mt19937 random{GENERATE(1U, 2U, 3U)};
  std::array<std::string, 4> written;
  for (std::size_t task = 0; task < written.size(); ++task) {
    for (int line = 0; line < 100; ++line) {
      written[task] += std::string(1 + random() % 30, static_cast<char>('a' + task)) + '\n';
    }
  }

  Merged merged;
  for (auto left = written; left != decltype(left){};) {
    const auto task = random() % left.size();
    const auto piece = left[task].substr(0, random() % 50);
    left[task].erase(0, piece.size());
    merged.lines.add({task, 1}, piece);
  }

  decltype(written) read;
  for (const auto& line : split_list(merged.text, '\n')) read.at(line.front() - 'a') += line + '\n';
  CHECK(read == written);
}

TEST_CASE("an attempt's last line gets the newline that it lacks") {
  Merged merged;
  merged.lines.add({0, 1}, "first");
  merged.lines.add({0, 2}, "retry\n");
  merged.lines.add({1, 1}, "other");
  merged.lines.finish({0, 2});
  merged.lines.finish({0, 1});
  CHECK(merged.text == "retry\nfirst\n");
  merged.lines.finish_all();
  CHECK(merged.text == "retry\nfirst\nother\n");
}

TEST_CASE("a line past a bound goes out in pieces, apart from other tasks' lines") {
  Merged merged{{.line_bytes = 4, .total_bytes = 6}};
  merged.lines.add({0, 1}, "aaaaa");
  CHECK(merged.text == "aaaaa");

  SECTION("and is unchanged if nothing comes between") {
    merged.lines.add({0, 1}, "aa\n");
    CHECK(merged.text == "aaaaaaa\n");
  }
  SECTION("also when short lines add up") {
    merged.lines.add({1, 1}, "bbbb");
    merged.lines.add({2, 1}, "ccc");
    CHECK(merged.text == "aaaaa\nccc");
    merged.lines.finish_all();
    CHECK(merged.text == "aaaaa\nccc\nbbbb\n");
  }
}

TEST_CASE("one task's output is unchanged, and Heddle's words begin a line") {
  auto out = Capture::pipe();
  auto err = Capture::pipe();
  Console console{out.writer.get(), err.writer.get()};
  Relay relay{console, false};
  const std::string binary{"\0\xff\x1b[1m\r", 7};
  relay.pass({}, Stream::out, binary);
  console.show_progress("not on a pipe");
  relay.pass({}, Stream::err, "50%");
  relay.output_lost({}, "node \x1b[2J is gone");
  relay.finish();
  CHECK(out.text() == binary);
  CHECK(err.text() == "50%\nheddle: output of task 0 is missing: node \\x1b[2J is gone\n");
}

TEST_CASE("many tasks' streams are merged apart") {
  auto out = Capture::pipe();
  auto err = Capture::pipe();
  Console console{out.writer.get(), err.writer.get()};
  Relay relay{console, true};
  relay.pass({.index = 0}, Stream::out, "zero");
  relay.pass({.index = 0}, Stream::err, "oops");
  relay.attempt_changed({.index = 0, .state = State::running});
  relay.pass({.index = 1}, Stream::out, "one\n");
  relay.attempt_changed({.index = 0, .state = State::failed});
  CHECK(out.text() == "one\nzero\n");
  CHECK(err.text() == "oops\n");
}

TEST_CASE("progress on a terminal makes way for output, and never covers a part of a line") {
  ::unsetenv("TERM");
  auto terminal = Capture::terminal();
  {
    Console console{terminal.writer.get(), terminal.writer.get()};
    console.show_progress("1 of 3");
    console.write(Stream::out, "name? ");
    console.show_progress("2 of 3");
    console.write(Stream::out, "\n");
    console.show_progress("3 of 3");
  }
  CHECK(terminal.text() == "\r\x1b[K1 of 3\r\x1b[Kname? \r\n\r\x1b[K3 of 3\r\x1b[K");
}

TEST_CASE("progress comes back below each whole line") {
  ::unsetenv("TERM");
  auto terminal = Capture::terminal();
  Console console{terminal.writer.get(), terminal.writer.get()};
  console.show_progress("1 of 3");
  console.write(Stream::out, "result\n");
  console.show_progress("");
  CHECK(terminal.text() == "\r\x1b[K1 of 3\r\x1b[Kresult\r\n\r\x1b[K1 of 3\r\x1b[K");
}

TEST_CASE("a non-blocking stdout loses nothing") {
  auto out = Capture::pipe();
  REQUIRE(::fcntl(out.writer.get(), F_SETFL, O_NONBLOCK) == 0);
  auto read = std::async(std::launch::async, [&] { return out.read_to_end(); });
  Console{out.writer.get(), -1}.write(Stream::out, std::string(limits::mib, 'x'));
  out.writer = {};
  CHECK(read.get().size() == limits::mib);
}

TEST_CASE("a closed stdout is noticed, and does not kill the process") {
  const Interruption interruption;
  auto out = Capture::pipe();
  out.reader = {};
  Console console{out.writer.get(), -1};
  console.write(Stream::out, "lost");
  CHECK(console.failure() == EPIPE);
  CHECK_THROWS_WITH(console.require_output(), Contains("Broken pipe"));
}

TEST_CASE("a signal gets its response, whether it comes before the responder or after") {
  const int signal = GENERATE(SIGINT, SIGTERM);
  const bool early = GENERATE(false, true);
  const Interruption interruption;
  std::promise<int> cause;
  if (early) ::raise(signal);
  const Interruption::Responder responder{[&] { cause.set_value(Interruption::cause()); }};
  if (!early) ::raise(signal);
  CHECK(cause.get_future().get() == signal);
}

TEST_CASE("with no signal there is no response, and nohup stays in force") {
  const auto before = std::signal(SIGHUP, SIG_IGN);
  bool responded = false;
  {
    const Interruption interruption;
    const Interruption::Responder responder{[&] { responded = true; }};
    ::raise(SIGHUP);
  }
  std::signal(SIGHUP, before);
  CHECK_FALSE(responded);
}

TEST_CASE("a further Ctrl-C leaves at once") {
  const auto child = ::fork();
  if (child == 0) {
    const Interruption interruption;
    for (::alarm(60);; std::this_thread::yield()) ::raise(SIGINT);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 130);
}

TEST_CASE("a wait is explained after 3 s, and again when its kind changes") {
  StatusReporter reporter{4};
  JobSummary job{.id = 7, .counts = {.total = 4}};
  CHECK_FALSE(reporter.wants_reasons(job, 2999ms));
  CHECK(reporter.wants_reasons(job, 3s));
  CHECK_FALSE(reporter.wants_reasons(job, 3100ms));

  const auto explain = [&](Reason::Kind kind, const std::string& message) {
    return reporter.explain(job.id, std::array{Reason{kind, message}});
  };
  using Lines = std::vector<std::string>;
  CHECK(explain(Reason::Kind::locality_wait, "3 of 40") == Lines{"job 7 is waiting: 3 of 40"});
  CHECK(explain(Reason::Kind::locality_wait, "9 of 40").empty());
  CHECK(explain(Reason::Kind::no_room, "full") == Lines{"job 7 is waiting: full"});

  job.counts.running = 1;  // A job whose tasks keep starting is not waiting.
  CHECK_FALSE(reporter.wants_reasons(job, 10s));
  CHECK(reporter.wants_reasons(job, 13s));
  job.counts.running = 4;
  CHECK_FALSE(reporter.wants_reasons(job, 14s));
  CHECK_FALSE(reporter.wants_reasons(job, 1h));
}

TEST_CASE("a lone task's failure is told once, and only if its exit code does not tell it") {
  StatusReporter reporter{1};
  TaskStatus attempt{.state = State::failed, .node = "a1", .exit_code = 3, .attempts = 1};
  const JobSummary job{.id = 7, .state = State::failed, .counts = {.total = 1, .failed = 1}};
  CHECK(reporter.ending(job) == "job 7 failed");

  SECTION("an exit code") { CHECK_FALSE(reporter.attempt_changed(attempt)); }
  SECTION("a message") {
    attempt.message = "no such program";
    CHECK(reporter.attempt_changed(attempt) == "task 0 failed on a1: no such program");
  }
  CHECK_FALSE(reporter.ending(job));
}

TEST_CASE("of many failures the first ten are told, and then their count") {
  StatusReporter reporter{100};
  std::vector<std::string> told;
  for (std::uint32_t index = 0; index < 50; ++index) {
    const auto words = reporter.attempt_changed(
        {.index = index, .state = State::failed, .node = "a1", .exit_code = 2, .attempts = 2});
    if (words) told.push_back(*words);
  }
  REQUIRE(told.size() == 11);
  CHECK(told[9] == "task 9 (attempt 2) failed on a1 with exit code 2");
  CHECK(reporter.ending({.id = 7, .state = State::failed, .counts = {100, 0, 50, 50}}) ==
        "job 7 failed (50 of 100 tasks succeeded, 50 did not)");
}

TEST_CASE("progress is shown for a job that lasts, but not over a lone task") {
  const JobSummary many{.id = 7, .state = State::running, .counts = {8, 2, 3, 0}};
  StatusReporter reporter{8};
  CHECK_FALSE(reporter.progress(many, 10ms));
  CHECK(reporter.progress(many, 2500ms) == "job 7 [#######=====........] 3/8 done, 2 running (2s)");
  CHECK_FALSE(reporter.progress(many, 2510ms));
  CHECK(StatusReporter{1}.progress({.state = State::running, .counts = {1, 1, 0, 0}}, 5s) == "");
}

TEST_CASE("a bar is full only when every task has ended, and fits a narrow terminal") {
  const auto line = progress_line({.id = 1234, .counts = {10000, 1, 9989, 10}}, 62min + 3s);
  CHECK(line == "job 1234 [###################=] 9999/10000 done, 10 failed, 1 running (1h2m)");
  CHECK(line.size() < 80);
  CHECK(progress_line({.id = 7, .counts = {1, 0, 0, 0}}, 4s) == "job 7 is pending (4s)");
}

TEST_CASE("only a job that succeeded exits with 0") {
  CHECK(exit_code_of({.state = State::succeeded}) == 0);
  CHECK(exit_code_of({.state = State::timed_out, .exit_code = 124}) == 124);
  CHECK(exit_code_of({.state = State::cancelled, .exit_code = 0}) == 143);
  CHECK(exit_code_of({.state = State::lost}) == 125);
}

}  // namespace
}  // namespace heddle::cli
