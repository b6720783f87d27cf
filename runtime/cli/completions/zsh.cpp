#include <fmt/core.h>

#include "runtime/cli/completions/completions.hpp"

namespace heddle::cli::completions {
namespace {

constexpr std::string_view zsh_script = R"script(#compdef heddle
# Heddle's completions for zsh, from 'heddle completions zsh'.

# Offers the next word of the verb that begins with $1, or takes it and goes on.
_heddle_menu() {{
  local verb=$1 items=("${{@:2}}")
  if ((CURRENT == 2)); then
    _describe verb items
  else
    shift words && ((CURRENT--))
    _heddle_after "${{verb:+$verb }}$words[1]"
  fi
}}

_heddle_after() {{
  case $1 in
{}  esac
}}

# A job's command follows --. Before that there may be a job file.
_heddle_command() {{
  local dashes=${{words[(i)--]}}
  if ((dashes < CURRENT)); then
    shift $dashes words && ((CURRENT -= dashes))
    _normal
  else
    _arguments "$@" '*:file:_files'
  fi
}}

_heddle() {{ _heddle_after '' }}

# From a folder of $fpath, or sourced.
if [[ $funcstack[1] == _heddle ]]; then _heddle; else compdef _heddle heddle; fi
)script";

constexpr std::string_view next_line = " \\\n      ";

/// `_arguments` reads these letters itself.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '[' || letter == ']' || letter == ':') safe += '\\';
    safe += letter;
  }
  return safe;
}

std::string action_of(const Offer& offer) {
  switch (offer.kind) {
    case Offer::Kind::words:
      return fmt::format("({})", offer.words);
    case Offer::Kind::files:
      return "_files";
    case Offer::Kind::folders:
      return "_files -/";
    default:
      return "()";
  }
}

std::string specs_of(const Flag& flag) {
  auto tail = fmt::format("[{}]", escaped(flag.help));
  const bool has_value = !flag.value.empty();
  if (has_value) tail += fmt::format(":{}:{}", escaped(flag.value), action_of(flag.offer));
  const auto spec = [&](const std::string& name) {
    return fmt::format("{}{}", next_line, quoted_word(name + tail));
  };
  auto specs = spec(fmt::format("*--{}{}", flag.name, has_value ? "=" : ""));
  return flag.letter == 0 ? specs : specs + spec({'-', flag.letter});
}

std::string zsh_case_of(const Menu& menu) {
  auto text = fmt::format("    '{0}') _heddle_menu '{0}'", menu.after);
  for (const auto& [word, summary] : menu.items) {
    text += fmt::format("{}{}", next_line, quoted_word(fmt::format("{}:{}", word, summary)));
  }
  return text + " ;;\n";
}

std::string zsh_case_of(const Command& command) {
  const bool runs = command.operands.kind == Offer::Kind::command;
  auto text = fmt::format("    '{}') {}", command.verb, runs ? "_heddle_command" : "_arguments");
  for (const auto& flag : command.flags) text += specs_of(flag);
  if (!runs) text += fmt::format("{}'*:argument:{}'", next_line, action_of(command.operands));
  return text + " ;;\n";
}

}  // namespace

std::string for_zsh(const Grammar& grammar) {
  std::string cases;
  for (const auto& menu : grammar.menus) cases += zsh_case_of(menu);
  for (const auto& command : grammar.commands) cases += zsh_case_of(command);
  return fmt::format(zsh_script, cases);
}

}  // namespace heddle::cli::completions
