#include <algorithm>
#include <array>
#include <iterator>

#include <boost/algorithm/string/replace.hpp>

#include "runtime/cli/completions/completions.hpp"
#include "runtime/cli/verb_table.hpp"

namespace heddle::cli::completions {
namespace {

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

Command command_of(const Verb& verb) {
  Command command{verb.synopsis.verb, {}, offer_for(verb.synopsis.operands)};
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

}  // namespace

Grammar grammar() {
  Grammar whole{menus_of(all_verbs()), {}};
  std::ranges::transform(all_verbs(), std::back_inserter(whole.commands), command_of);
  return whole;
}

std::string quoted_word(std::string_view text) {
  return '\'' + boost::replace_all_copy(std::string{text}, "'", R"('\'')") + '\'';
}

}  // namespace heddle::cli::completions
