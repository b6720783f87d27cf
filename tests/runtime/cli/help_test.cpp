
#include <set>
#include <string>

#include <catch2/catch.hpp>

#include "protocol/model/text.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/job_options.hpp"

namespace heddle::cli {
namespace {

using Catch::Contains;

std::string help_of(const Verb& verb) { return help_text(verb.synopsis, options_of(verb), {}); }

std::set<std::string> flags_of(const Verb& verb) {
  std::set<std::string> flags;
  for (const auto& group : options_of(verb)) {
    for (const auto& option : group.options) {
      flags.insert("--" + std::string{option.name});
      flags.insert({'-', option.letter});
    }
  }
  return flags;
}

/// Those that an example gives to `command`, and not to a job or to the next program of a pipe.
std::vector<std::string> flags_in(const std::string& example, const std::string& command) {
  std::vector<std::string> flags;
  const auto start = std::min(example.find(command), example.size());
  for (const auto& word : split_list(example.substr(start), ' ')) {
    if (word == "--" || word == "|" || word == "&&") break;
    if (word.starts_with('-')) flags.push_back(word);
  }
  return flags;
}

TEST_CASE("every verb has an example, whose options are real") {
  for (const auto& verb : all_verbs()) {
    const auto command = "heddle " + std::string{verb.synopsis.verb};
    CAPTURE(command);
    CHECK_THAT(std::string{verb.synopsis.examples}, Contains(command));
    for (const auto& example : split_list(verb.synopsis.examples, '\n')) {
      CHECK_THAT(help_of(verb), Contains("\n  " + example + "\n"));
      for (const auto& flag : flags_in(example, command)) {
        CAPTURE(flag);
        CHECK(flags_of(verb).contains(flag));
      }
    }
  }
}

TEST_CASE("all help fits 80 columns") {
  auto text = overview({});
  for (const auto& verb : all_verbs()) text += help_of(verb);
  for (std::string_view rest = text; !rest.empty();) {
    const auto line = take_line(rest);
    CAPTURE(line);
    CHECK(line.size() <= 80);
  }
}

TEST_CASE("the help of run lists every job option") {
  const auto help = help_of(all_verbs().front());
  CHECK_THAT(help, Contains("Usage: heddle run [OPTIONS] [JOB.toml] [--] [COMMAND...]\n"));
  for (const auto& option : job_options()) {
    CHECK_THAT(help, Contains("--" + std::string{option.name}));
  }
}

}  // namespace
}  // namespace heddle::cli
