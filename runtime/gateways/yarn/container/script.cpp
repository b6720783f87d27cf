#include <map>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "runtime/gateways/yarn/container/container.hpp"

namespace heddle::yarn {
namespace {

constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::string without_markers(std::string text, const std::string& log_folder) {
  boost::replace_all(text, "<CPS>", ":");
  boost::replace_all(text, "<ADD_OPENS>", "");
  boost::replace_all(text, "{{", "$");
  boost::replace_all(text, "}}", "");
  boost::replace_all(text, "<LOG_DIR>", log_folder);
  return text;
}

/// Exports one of the variables, after those that its value refers to.
void export_first(std::string_view name, std::map<std::string, std::string, std::less<>>& waiting,
                  std::string& script) {
  const auto found = waiting.find(name);
  if (found == waiting.end()) return;
  const auto variable = waiting.extract(found);
  std::string_view rest = variable.mapped();
  for (auto at = rest.find('$'); at != std::string_view::npos; at = rest.find('$')) {
    rest.remove_prefix(at + 1);
    if (rest.starts_with('{')) rest.remove_prefix(1);
    export_first(rest.substr(0, rest.find_first_not_of(name_letters)), waiting, script);
  }
  script += fmt::format("export {}=\"{}\"\n", variable.key(), variable.mapped());
}

}  // namespace

std::string launch_script(const pb::LaunchContext& context, const std::string& log_folder,
                          const std::set<std::string>& fixed) {
  std::map<std::string, std::string, std::less<>> waiting;
  for (const auto& variable : context.variables()) {
    if (!fixed.contains(variable.name()))
      waiting[variable.name()] = without_markers(variable.value(), log_folder);
  }
  std::string script;
  while (!waiting.empty()) export_first(waiting.begin()->first, waiting, script);
  const auto command = fmt::format("{}", fmt::join(context.command(), " "));
  return script + fmt::format("exec /bin/bash -c \"{}\"\n", without_markers(command, log_folder));
}

}  // namespace heddle::yarn
