#include "runtime/cli/help.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "protocol/model/text.hpp"
#include "runtime/cli/verb_table.hpp"

namespace heddle::cli {
namespace {

constexpr std::size_t page_width = 80;

std::string heading_line(std::string_view heading, Palette palette) {
  return fmt::format("\n{}\n", palette.paint(Style::heading, fmt::format("{}:", heading)));
}

/// "  -n, --tasks N"
std::string label_of(const Option& option) {
  auto label = option.letter == 0 ? fmt::format("      --{}", option.name)
                                  : fmt::format("  -{}, --{}", option.letter, option.name);
  return option.value.empty() ? label : fmt::format("{} {}", label, option.value);
}

/// The label, and the help in a column that is folded to fit the page.
std::string option_lines(const Option& option, std::size_t label_width) {
  std::string text;
  auto line = fmt::format("{:{}} ", label_of(option), label_width);
  for (const auto& word : split_list(option.help, ' ')) {
    if (line.size() + 1 + word.size() > page_width) {
      text += std::exchange(line, std::string(label_width + 1, ' ')) + '\n';
    }
    line += ' ' + word;
  }
  return text + line + '\n';
}

}  // namespace

std::string overview(Palette palette) {
  auto text = fmt::format("{}\n\n{} heddle VERB [OPTIONS] [ARGUMENTS]\n", purpose,
                          palette.paint(Style::heading, "Usage:"));
  for (const auto& verb : all_verbs()) {
    if (!verb.heading.empty()) text += heading_line(verb.heading, palette);
    text += fmt::format("  {:14}{}\n", verb.synopsis.verb, verb.synopsis.summary);
  }
  return text +
         "\n'heddle VERB --help' has options and examples; 'heddle --version', the version.\n"
         "To begin, try 'heddle run -- hostname': it needs no cluster.\n";
}

std::string help_text(const Synopsis& synopsis, std::span<const OptionGroup> groups,
                      Palette palette) {
  const auto usage = fmt::format("heddle {} [OPTIONS] {}", synopsis.verb, synopsis.operands);
  auto text = fmt::format("{}.\n\n{} {}\n", synopsis.summary,
                          palette.paint(Style::heading, "Usage:"), trim(usage));

  std::size_t label_width = 0;
  for (const auto& group : groups) {
    for (const auto& option : group.options)
      label_width = std::max(label_width, label_of(option).size());
  }
  for (const auto& group : groups) {
    text += heading_line(group.heading, palette);
    for (const auto& option : group.options) text += option_lines(option, label_width);
  }

  // Last, where they stay on the screen.
  text += heading_line("Examples", palette);
  for (const auto& example : split_list(synopsis.examples, '\n'))
    text += fmt::format("  {}\n", example);
  return synopsis.details.empty() ? text : fmt::format("{}\n{}\n", text, synopsis.details);
}

}  // namespace heddle::cli
