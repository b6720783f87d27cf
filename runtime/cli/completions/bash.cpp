#include <fmt/core.h>

#include "runtime/cli/completions/completions.hpp"

namespace heddle::cli::completions {
namespace {

// It needs no bash-completion package, but uses that for a job's command if it is loaded.
constexpr std::string_view script =
    R"script(# Heddle's completions for bash, from 'heddle completions bash'.

# Sets `flags`, and `offer` to a kind and its words, for the verb $1 and the word $2 before the cursor.
_heddle_grammar() {{
  case $1 in
{}  esac
}}

_heddle() {{
  local word=$2 before=$3 verb='' flags='' offer=() at
  for ((at = 1; at < COMP_CWORD; at++)); do
    _heddle_grammar "$verb"
    [[ ${{offer[0]}} == verbs ]] && verb+=${{verb:+ }}${{COMP_WORDS[at]}}
    [[ ${{COMP_WORDS[at]}} == -- ]] && break
  done
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  offer=(nothing)
  _heddle_grammar "$verb" "$before"

  if ((at < COMP_CWORD)) && [[ ${{offer[0]}} == command ]]; then
    declare -F _command_offset >/dev/null && _command_offset $((at + 1)) && return
    ((at + 1 == COMP_CWORD)) && offer=(programs)
  elif [[ $word == -* ]]; then
    offer=(words "$flags")
  fi
  case ${{offer[0]}} in
    verbs | words) mapfile -t COMPREPLY < <(compgen -W "${{offer[*]:1}}" -- "$word") ;;
    programs) mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
    files | command) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
}}

complete -F _heddle heddle
)script";

std::string array_of(const Offer& offer) {
  switch (offer.kind) {
    case Offer::Kind::words:
      return fmt::format("(words {})", offer.words);
    case Offer::Kind::files:
      return "(files)";
    case Offer::Kind::folders:
      return "(folders)";
    case Offer::Kind::command:
      return "(command)";
    default:
      return "(nothing)";
  }
}

std::string case_of(const Menu& menu) {
  std::string words;
  for (const auto& item : menu.items) words += fmt::format(" {}", item.word);
  return fmt::format("    '{}') flags=--help offer=(verbs{}) ;;\n", menu.after, words);
}

std::string case_of(const Command& command) {
  std::string flags;
  std::string values;
  for (const auto& flag : command.flags) {
    flags += fmt::format("{}--{}", flags.empty() ? "" : " ", flag.name);
    if (flag.value.empty()) continue;
    const auto letter = flag.letter == 0 ? "" : fmt::format(" | -{}", flag.letter);
    values += fmt::format("        --{}{}) offer={} ;;\n", flag.name, letter, array_of(flag.offer));
  }
  return fmt::format(
      "    '{}')\n      flags='{}'\n      case ${{2-}} in\n{}        *) offer={} ;;\n      esac "
      ";;\n",
      command.verb, flags, values, array_of(command.operands));
}

}  // namespace

std::string for_bash(const Grammar& grammar) {
  std::string cases;
  for (const auto& menu : grammar.menus) cases += case_of(menu);
  for (const auto& command : grammar.commands) cases += case_of(command);
  return fmt::format(script, cases);
}

}  // namespace heddle::cli::completions
