#include "runtime/forms/shards.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/limits.hpp"
#include "protocol/text.hpp"
#include "runtime/forms/values.hpp"

namespace heddle {
namespace {

/// Undoes a spreadsheet's quoting. Text that it could not have written, such as `"a" or "b"`,
/// stays.
std::string unquote(std::string_view cell) {
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return std::string{cell};
  const auto inner = cell.substr(1, cell.size() - 2);
  std::string text;
  for (std::size_t at = 0; at < inner.size(); ++at) {
    text += inner[at];
    if (inner[at] != '"') continue;
    if (!inner.substr(at).starts_with(R"("")")) return std::string{cell};
    ++at;
  }
  return text;
}

std::string_view take_cell(std::string_view& line) {
  const auto cell = line.substr(0, line.find('\t'));
  line.remove_prefix(std::min(cell.size() + 1, line.size()));
  return trim(cell);
}

bool has_separator(std::string_view text) {
  return text.find_first_of(",;") != std::string_view::npos;
}

Shard parse_shard(std::string_view line, bool named_csv) {
  if (line.find('\0') != std::string_view::npos) {
    throw Error{"it holds a NUL, as UTF-16 and binary files do; save it as UTF-8 text"};
  }
  const auto argument = take_cell(line);
  const auto hosts = take_cell(line);
  if (!trim(line).empty()) {
    throw Error{"it has a third column; put one tab after the argument, and commas between hosts"};
  }
  if (argument.empty()) throw Error{"it has no argument before the tab"};

  Shard shard{unquote(argument), split_names(unquote(hosts))};
  const bool bare = shard.argument == argument;
  if (named_csv && bare && hosts.empty() && has_separator(argument)) {
    throw Error{"columns need a tab between them; if the line is one argument, put it in quotes"};
  }
  return shard;
}

bool is_heading(const Shard& shard) {
  if (shard.hosts.size() != 1) return false;
  const auto column = to_lower(shard.hosts.front());
  return column == "host" || column == "hosts";
}

/// Why a line that is taken literally may not have been meant so. Empty if nothing suggests that.
std::string_view doubt_about(std::string_view line, const Shard& shard, bool lacks_its_tabs) {
  if (is_heading(shard)) return "it looks like a heading, but only the first line can be one";
  if (line.starts_with("# ") || line.starts_with("```")) return "there are no comments";
  if (lacks_its_tabs && !line.starts_with('"') && has_separator(line)) {
    return "only a tab separates an argument from its hosts";
  }
  return {};
}

}  // namespace

std::vector<Shard> read_shards(const std::filesystem::path& file,
                               std::vector<std::string>& warnings) {
  const auto text = read_file(file, limits::job_file_bytes);
  const auto name = printable(file.string());
  const auto extension = to_lower(file.extension().string());
  const bool lacks_its_tabs = extension == ".tsv" && text.find('\t') == std::string::npos;

  bool warned = false;
  std::vector<Shard> shards;
  std::size_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto line = take_line(rest);
    ++number;
    if (trim(line).empty()) continue;
    try {
      auto shard = parse_shard(line, extension == ".csv");
      if (shards.empty() && is_heading(shard)) continue;
      const auto doubt = doubt_about(line, shard, lacks_its_tabs);
      if (!doubt.empty() && !std::exchange(warned, true)) {
        warnings.push_back(fmt::format("{}, line {}: a task gets the argument {}; {}", name, number,
                                       quote(shard.argument), doubt));
      }
      shards.push_back(std::move(shard));
    } catch (const Error& fault) {
      throw Error{fmt::format("{}, line {}: {}", name, number, fault.what())};
    }
    if (shards.size() > limits::tasks_per_job) {
      throw Error{fmt::format("{} has more lines than a job may have tasks, {}; split it", name,
                              limits::tasks_per_job)};
    }
  }
  if (shards.empty()) throw Error{fmt::format("{} has no lines, so there is nothing to run", name)};
  return shards;
}

}  // namespace heddle
