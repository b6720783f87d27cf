#include "runtime/client/forms/shards.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/client/forms/values.hpp"
#include "runtime/config/names.hpp"

namespace heddle {
namespace {

constexpr std::string_view or_quote_it = "if it is an argument, put it in double quotes";

std::string_view trim_cell(std::string_view cell) {
  for (auto before = std::string_view::npos; cell.size() != before;) {
    before = cell.size();
    cell = trim(cell);
    for (const auto blank : config::unseen_blanks) {
      if (cell.starts_with(blank)) cell.remove_prefix(blank.size());
      if (cell.ends_with(blank)) cell.remove_suffix(blank.size());
    }
  }
  return cell;
}

/// Undoes a spreadsheet's quoting. Text that it could not have written, such as `"a" or "b"`,
/// stays.
std::string unquote(std::string_view cell) {
  if (cell.starts_with('"') && std::ranges::count(cell, '"') % 2 != 0) {
    throw Error{
        R"(a quote is left open, but a column cannot hold a tab or a line break; to keep a quote, )"
        R"(double it within quotes, as in """a")"};
  }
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
  return trim_cell(cell);
}

/// What an argument without quotes must not be.
void check_unquoted(std::string_view argument) {
  const auto refuse = [&](std::string_view problem, std::string_view remedy) {
    return Error{fmt::format("{} {}; {}, or {}", quote(argument), problem, remedy, or_quote_it)};
  };
  const auto after_hashes =
      argument.substr(std::min(argument.find_first_not_of('#'), argument.size()));
  if (argument.starts_with('#') && (after_hashes.empty() || after_hashes.starts_with(' ')))
    throw refuse("looks like a comment, but there are none", "remove the line");
  if (argument.starts_with("```") || (argument.starts_with("| ") && argument.ends_with(" |")))
    throw refuse("looks like Markdown", "leave only the arguments, tabs and hosts");
  if (argument.starts_with("sep=") && argument.size() <= 5)
    throw refuse("is a spreadsheet's note of its separator", "save the file with tabs instead");
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  if (std::ranges::all_of(argument, is_plain)) return;
  if (!config::is_utf8(argument)) throw refuse("is not UTF-8", "save the file as UTF-8 text");
  if (printable(argument) != argument) throw refuse("holds a control character", "remove that");
}

Shard parse_shard(std::string_view line, bool is_table, ShardSource::Line& form) {
  form.has_tab = line.find('\t') != std::string_view::npos;
  const auto argument = take_cell(line);
  const auto hosts = take_cell(line);
  if (!trim_cell(line).empty()) {
    throw Error{"it has a third column; put one tab after the argument, and commas between hosts"};
  }
  if (argument.empty()) throw Error{"it has no argument before the tab"};

  Shard shard{unquote(argument), split_hosts(unquote(hosts))};
  form.is_quoted = shard.argument != argument;
  if (form.is_quoted) return shard;
  check_unquoted(argument);
  if (is_table && !form.has_tab && argument.find_first_of(",;|") != std::string_view::npos) {
    throw Error{fmt::format("{} seems to have columns, which need a tab between them; {}",
                            quote(argument), or_quote_it)};
  }
  return shard;
}

bool is_heading(const Shard& shard) {
  if (shard.hosts.size() != 1) return false;
  const auto column = to_lower(shard.hosts.front());
  return column == "host" || column == "hosts";
}

void add_line(ShardFile& file, std::string_view line, std::uint32_t number, bool is_table) {
  ShardSource::Line form{number};
  auto shard = parse_shard(line, is_table, form);
  if (!is_heading(shard)) {
    file.shards.push_back(std::move(shard));
    file.source.lines.push_back(form);
  } else if (file.shards.empty()) {
    file.source.has_heading = true;
  } else {
    throw Error{file.source.has_heading
                    ? "it repeats the heading; remove the line"
                    : fmt::format("it is a heading, but has {} above it; remove the title, since "
                                  "only the first line can be a heading",
                                  quote(file.shards.front().argument))};
  }
}

void check_size(const ShardFile& file, std::size_t hosts) {
  if (file.shards.size() > limits::tasks_per_job) {
    throw Error{fmt::format("{} has more lines than a job may have tasks, {}; split it",
                            file.source.file, limits::tasks_per_job)};
  }
  if (hosts > limits::hosts_in_shards) {
    throw Error{fmt::format("the lines of {} name more than {} hosts together; split it",
                            file.source.file, limits::hosts_in_shards)};
  }
}

/// Before any is copied, since a name takes many times its length in memory.
std::size_t count_hosts(std::string_view text) {
  std::size_t hosts = 0;
  while (!text.empty()) {
    auto line = take_line(text);
    take_cell(line);
    hosts += count_names(take_cell(line));
  }
  return hosts;
}

}  // namespace

Error ShardSource::fault(std::size_t task, std::string_view problem) const {
  if (file.empty()) return Error{fmt::format("each, item {}: {}", task + 1, problem)};
  return Error{fmt::format("{}, line {}: {}", file, lines.at(task).number, problem)};
}

ShardFile read_shards(const std::filesystem::path& path) {
  const auto text = read_file(path, limits::job_file_bytes);
  ShardFile file{.source = {.file = printable(path.string())}};
  const auto& name = file.source.file;
  if (text.find('\0') != std::string::npos) {
    throw Error{
        fmt::format("{} holds a NUL, as UTF-16 and binary files do; save it as UTF-8 text", name)};
  }
  const auto extension = to_lower(path.extension().string());
  const bool is_table =
      extension == ".csv" || (extension == ".tsv" && text.find('\t') == std::string::npos);
  const auto hosts = count_hosts(text);

  std::uint32_t number = 0;
  for (std::string_view rest = text; !rest.empty();) {
    check_size(file, hosts);
    const auto line = take_line(rest);
    ++number;
    try {
      if (!trim_cell(line).empty()) add_line(file, line, number, is_table);
    } catch (const Error& fault) {
      throw Error{fmt::format("{}, line {}: {}", name, number, fault.what())};
    }
  }
  check_size(file, hosts);
  if (file.shards.empty())
    throw Error{fmt::format("{} has no lines, so there is nothing to run", name)};
  if (const auto title = find_title(file)) {
    throw file.source.fault(
        *title, fmt::format("{} is unlike the other lines, as a title, comment or total is; remove "
                            "the line, or {} with no tab after them",
                            quote(file.shards[*title].argument), or_quote_it));
  }
  return file;
}

}  // namespace heddle
