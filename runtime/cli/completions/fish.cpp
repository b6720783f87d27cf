#include <fmt/core.h>

#include "runtime/cli/completions/completions.hpp"

namespace heddle::cli::completions {
namespace {

constexpr std::string_view preamble =
    R"script(# Heddle's completions for fish, from 'heddle completions fish'.

# Whether the words so far are exactly these.
function __heddle_at
    set -l words (commandline -opc)
    test "$words[2..]" = "$argv"
end

# Whether they begin with this verb, and no -- has ended its options.
function __heddle_in
    set -l words (commandline -opc)
    string match -q -- "$argv *" "$words[2..] "; and not contains -- -- $words
end

# Completes what follows -- as a command of its own.
function __heddle_command
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))
end

complete -c heddle -f -a '(__heddle_command)'
)script";

std::string arguments_of(const Offer& offer) {
  switch (offer.kind) {
    case Offer::Kind::words:
      return fmt::format(" -f -a '{}'", offer.words);
    case Offer::Kind::files:
    case Offer::Kind::command:
      return " -F";
    case Offer::Kind::folders:
      return " -f -a '(__fish_complete_directories)'";
    default:
      return " -f";
  }
}

std::string rules_of(const Menu& menu) {
  std::string rules = "\n";
  for (const auto& [word, summary] : menu.items) {
    rules += fmt::format("complete -c heddle -n '__heddle_at {}' -a {} -d {}\n", menu.after, word,
                         quoted_word(summary));
  }
  return rules;
}

std::string rules_of(const Command& command) {
  const auto rule = fmt::format("complete -c heddle -n '__heddle_in {}'", command.verb);
  auto rules = fmt::format("\n{}{}\n", rule, arguments_of(command.operands));
  for (const auto& flag : command.flags) {
    rules += fmt::format("{} -l {}", rule, flag.name);
    if (flag.letter != 0) rules += fmt::format(" -s {}", flag.letter);
    if (!flag.value.empty()) rules += " -r" + arguments_of(flag.offer);
    rules += fmt::format(" -d {}\n", quoted_word(flag.help));
  }
  return rules;
}

}  // namespace

std::string for_fish(const Grammar& grammar) {
  std::string script{preamble};
  for (const auto& menu : grammar.menus) script += rules_of(menu);
  for (const auto& command : grammar.commands) script += rules_of(command);
  return script;
}

}  // namespace heddle::cli::completions
