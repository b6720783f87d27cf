#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What can be typed after `heddle`, and that as a script for each shell.
namespace heddle::cli::completions {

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

struct Command {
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
  std::vector<Command> commands;
};

Grammar grammar();

/// As one word of zsh. Also of fish, if no backslash in it comes before another or a quote.
std::string quoted_word(std::string_view text);

std::string for_bash(const Grammar& grammar);
std::string for_zsh(const Grammar& grammar);
std::string for_fish(const Grammar& grammar);

}  // namespace heddle::cli::completions
