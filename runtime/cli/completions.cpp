#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "protocol/model/text.hpp"
#include "runtime/cli/console.hpp"
#include "runtime/cli/verbs.hpp"

// What can be typed after `heddle`, and that as a script for each shell.
namespace heddle::cli {
namespace {

/// What to offer for an option's value, or for a verb's operands.
struct Offer {
  enum class Kind : std::uint8_t { nothing, words, files, folders, command };

  Kind kind = Kind::nothing;
  std::string words{};  ///< With blanks between them.
};

struct Flag {
  std::string_view name;
  char letter = 0;
  std::string_view help;
  std::string_view value;  ///< Empty for a switch.
  Offer offer;
};

struct VerbGrammar {
  std::string_view verb;  ///< Such as "token create".
  std::vector<Flag> flags;
  Offer operands;
};

/// The words that may come next while the verb is not whole.
struct Menu {
  struct Item {
    std::string_view word;
    std::string_view summary;
  };

  std::string_view after;  ///< Nothing, or the first of a verb's two words.
  std::vector<Item> items{};
};

struct Grammar {
  std::vector<Menu> menus;
  std::vector<VerbGrammar> commands;
};

/// As one word of zsh. Also of fish, if no backslash in it comes before another or a quote.
std::string quoted_word(std::string_view text) {
  return '\'' + boost::replace_all_copy(std::string{text}, "'", R"('\'')") + '\'';
}

/// Goes by the placeholder that --help shows, such as FILE or user|queue.
Offer offer_for(std::string_view placeholder) {
  const auto has = [&](std::string_view part) {
    return placeholder.find(part) != std::string_view::npos;
  };
  if (has("COMMAND...")) return {Offer::Kind::command};
  if (has("DIR")) return {Offer::Kind::folders};
  if (std::ranges::any_of(std::array{"FILE", "PATH", "SOCKET", "PLUGIN", "IMAGE", ".json"}, has))
    return {Offer::Kind::files};
  if (!has("|") || has(":")) return {};
  std::string words{placeholder};
  std::ranges::replace(words, '|', ' ');
  return {Offer::Kind::words, words};
}

VerbGrammar grammar_of(const Verb& verb) {
  VerbGrammar command{verb.synopsis.verb, {}, offer_for(verb.synopsis.operands)};
  for (const auto& group : options_of(verb)) {
    for (const auto& option : group.options) {
      command.flags.push_back(
          {option.name, option.letter, option.help, option.value, offer_for(option.value)});
    }
  }
  return command;
}

std::vector<Menu> menus_of(std::span<const Verb> verbs) {
  std::vector<Menu> menus(1);
  for (const auto& verb : verbs) {
    const auto name = verb.synopsis.verb;
    const auto blank = name.find(' ');
    if (blank == std::string_view::npos) {
      menus.front().items.push_back({name, verb.synopsis.summary});
      continue;
    }
    // The table keeps such verbs together.
    if (const auto first = name.substr(0, blank); first != menus.back().after) {
      menus.front().items.push_back({first, first == "token"
                                                ? "Create, list or revoke tokens"
                                                : "Back up, move or look at the store"});
      menus.push_back({first});
    }
    menus.back().items.push_back({name.substr(blank + 1), verb.synopsis.summary});
  }
  return menus;
}

// It needs no bash-completion package, but uses that for a job's command if it is loaded.
constexpr std::string_view bash_script =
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

std::string case_of(const VerbGrammar& command) {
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

std::string zsh_case_of(const VerbGrammar& command) {
  const bool runs = command.operands.kind == Offer::Kind::command;
  auto text = fmt::format("    '{}') {}", command.verb, runs ? "_heddle_command" : "_arguments");
  for (const auto& flag : command.flags) text += specs_of(flag);
  if (!runs) text += fmt::format("{}'*:argument:{}'", next_line, action_of(command.operands));
  return text + " ;;\n";
}

constexpr std::string_view fish_preamble =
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

std::string rules_of(const VerbGrammar& command) {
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

Grammar grammar() {
  Grammar whole{menus_of(all_verbs()), {}};
  std::ranges::transform(all_verbs(), std::back_inserter(whole.commands), grammar_of);
  return whole;
}

std::string for_bash(const Grammar& grammar) {
  std::string cases;
  for (const auto& menu : grammar.menus) cases += case_of(menu);
  for (const auto& command : grammar.commands) cases += case_of(command);
  return fmt::format(bash_script, cases);
}

std::string for_zsh(const Grammar& grammar) {
  std::string cases;
  for (const auto& menu : grammar.menus) cases += zsh_case_of(menu);
  for (const auto& command : grammar.commands) cases += zsh_case_of(command);
  return fmt::format(zsh_script, cases);
}

std::string for_fish(const Grammar& grammar) {
  std::string script{fish_preamble};
  for (const auto& menu : grammar.menus) script += rules_of(menu);
  for (const auto& command : grammar.commands) script += rules_of(command);
  return script;
}

}  // namespace

int verbs::completions(const Invocation& invocation) {
  const std::map<std::string, std::string (*)(const Grammar&)> writers{
      {"bash", for_bash}, {"zsh", for_zsh}, {"fish", for_fish}};
  const auto shell = invocation.parse({}).front();
  const auto writer = writers.find(shell);
  if (writer == writers.end())
    throw invocation.misuse(fmt::format("{} is not bash, zsh or fish", quote(shell)));
  print(writer->second(grammar()));
  return 0;
}

}  // namespace heddle::cli
