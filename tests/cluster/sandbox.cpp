#include "tests/cluster/sandbox.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <sstream>

#include <sys/prctl.h>
#include <sys/wait.h>

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view await_function =
    R"(await() { until [ -e "$1" ]; do sleep 0.02; done; }; )";

bool has_no_children() {
  pid_t reaped = 0;
  while ((reaped = ::waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped < 0;
}

/// No variable hides this folder from a client.
bool machine_has_a_cluster() {
  std::error_code absent;
  return std::ranges::any_of(fs::directory_iterator{"/etc/heddle", absent}, [](const auto& file) {
    return file.path().extension() == ".cluster";
  });
}

}  // namespace

Sandbox::Sandbox() {
  if (machine_has_a_cluster()) FAIL("SKIPPED: commands would find the cluster in /etc/heddle");
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);  // Keepers, which detach themselves, become our children.
  fs::create_directory(path("tmp"));
  surroundings_.environment = {{"HEDDLE", HEDDLE_PROGRAM},
                               {"HEDDLE_LOGIN", path("login.sock")},
                               {"HOME", home_.path()},
                               {"TMPDIR", path("tmp")},
                               {"XDG_CONFIG_HOME", path("config")},
                               {"XDG_STATE_HOME", path("state")}};
  if (const char* search = std::getenv("PATH")) surroundings_.environment["PATH"] = search;
}

Sandbox::~Sandbox() {
  if (std::uncaught_exceptions() > 0) {
    for (const auto& process : processes_) std::cerr << process.err();
  }
  processes_.clear();
  // A keeper whose folder is gone ends its tasks and exits.
  const bool all_gone = eventually([this] {
    std::error_code still_written_to;
    fs::remove_all(home_.path(), still_written_to);
    return has_no_children();
  });
  CHECK(all_gone);
}

Process& Sandbox::start(std::string_view words, std::string_view script) {
  std::istringstream text{std::string{words}};
  std::vector<std::string> arguments{std::istream_iterator<std::string>{text}, {}};
  if (!script.empty()) {
    arguments.insert(arguments.end(), {"--", "sh", "-c", std::string{await_function} += script});
  }
  arguments.insert(arguments.begin(), HEDDLE_PROGRAM);
  return spawn(std::move(arguments));
}

Process& Sandbox::spawn(std::vector<std::string> command) {
  const auto record = records_.path() / std::to_string(processes_.size());
  return processes_.emplace_back(std::move(command), surroundings_, record);
}

Result Sandbox::heddle(std::string_view words, std::string_view script) {
  return start(words, script).finish();
}

void Sandbox::set_variable(const std::string& name, const std::string& value) {
  surroundings_.environment[name] = value;
}

void Sandbox::write(std::string_view name, std::string_view content) const {
  home_.write(name, content);
}

pid_t Sandbox::pid_in(std::string_view name) const {
  CAPTURE(name);
  REQUIRE(eventually([&] { return read(name).ends_with('\n'); }));
  return std::stoi(read(name));
}

bool Sandbox::falls_quiet() {
  return eventually([this] {
    return std::ranges::none_of(processes_, &Process::is_running) && has_no_children();
  });
}

bool is_alive(pid_t pid) { return ::kill(pid, 0) == 0; }

Lines lines_of(const std::string& text) {
  Lines lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

bool Complains::match(const Result& result) const {
  const auto& said = result.err;
  const auto is_said = [&](const auto& word) { return said.find(word) != std::string::npos; };
  return result.code == code_ && said.starts_with("heddle: ") &&
         said.find('\n') == said.size() - 1 && std::ranges::all_of(words_, is_said);
}

std::string Complains::describe() const {
  return "exits with " + std::to_string(code_) + " and says one line with " +
         Catch::Detail::stringify(words_);
}

}  // namespace heddle::testing
