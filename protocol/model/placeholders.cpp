#include "protocol/model/placeholders.hpp"

namespace heddle {

std::string fill_in(std::string_view pattern,
                    const std::function<std::string(std::string_view name)>& value_of) {
  std::string text;
  for (;;) {
    const auto open = pattern.find('{');
    const auto close = pattern.find('}', open);
    if (close == std::string_view::npos) return text.append(pattern);
    text.append(pattern.substr(0, open))
        .append(value_of(pattern.substr(open + 1, close - open - 1)));
    pattern.remove_prefix(close + 1);
  }
}

std::vector<std::string> placeholders_in(std::string_view pattern) {
  std::vector<std::string> names;
  fill_in(pattern, [&](std::string_view name) { return names.emplace_back(name); });
  return names;
}

}  // namespace heddle
