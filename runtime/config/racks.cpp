#include "runtime/config/racks.hpp"

#include <algorithm>
#include <functional>

#include <boost/algorithm/string/replace.hpp>

#include "protocol/model/host_names.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/hadoop_xml.hpp"
#include "runtime/config/names.hpp"
#include "runtime/config/source.hpp"

namespace heddle::config {
namespace {

// A later line wins, as in Hadoop's own table.
void add(std::string_view host, std::string_view rack, const std::string& place,
         LoadedConfig& loaded) {
  const auto path = at_place([&] { return place; },
                             [&] {
                               check_name(host, "host");
                               return rack_path(rack);
                             });
  auto& known = loaded.config.racks[canonical_host(host)];
  if (!known.empty() && known != path) {
    loaded.warnings.push_back(fmt::format("{}: {} was already given the rack {}; now it is in {}",
                                          place, quote(host), quote(known), quote(path)));
  }
  known = path;
}

void check_host_count(std::size_t hosts, std::string_view origin) {
  if (hosts <= limits::config_entries) return;
  throw Error{fmt::format("{}: the file is past the limit of {} hosts", printable(origin),
                          limits::config_entries)};
}

struct Row {
  std::size_t line = 0;
  bool assigns = false;
  std::vector<std::string> fields;

  bool ends_in_path() const { return fields.back().starts_with('/'); }
  // Other kinds of file hold `name = value` too, and must not pass for a table.
  bool is_setting() const { return assigns && !ends_in_path(); }
};

// Ambari's section header, and a spreadsheet's note of its separator.
bool is_preamble(std::string_view line) {
  const auto lower = to_lower(line);
  return lower == "[network_topology]" || (lower.starts_with("sep=") && lower.size() <= 5);
}

// Sites separate columns with whatever their own script splits on.
std::vector<Row> rows_of(std::string_view text, std::string_view origin) {
  constexpr std::string_view separators = "\t=,;|\"'";
  std::vector<Row> rows;
  std::size_t hosts = 0;
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  for (std::size_t line = 1; !text.empty(); ++line) {
    const auto whole = text.substr(0, text.find(line_end));
    text.remove_prefix(std::min(whole.size() + 1, text.size()));
    std::string content{trim(whole.substr(0, whole.find('#')))};
    for (const auto blank : unseen_blanks) boost::replace_all(content, blank, " ");
    if (is_preamble(content)) continue;
    const bool assigns = content.find('=') != std::string::npos;
    std::ranges::replace_if(
        content, [&](char c) { return separators.find(c) != std::string_view::npos; }, ' ');
    auto fields = split_list(content, ' ');
    if (fields.empty()) continue;
    hosts += std::max<std::size_t>(fields.size() - 1, 1);
    check_host_count(hosts, origin);
    rows.push_back({line, assigns, std::move(fields)});
  }
  return rows;
}

bool says_rack(std::string_view field) { return to_lower(field) == "rack"; }

// How many rows at the top are a title or the columns' headings.
std::size_t heading_rows(const std::vector<Row>& rows) {
  const auto first_path = std::ranges::find_if(rows, &Row::ends_in_path);
  if (first_path != rows.end() &&
      std::all_of(first_path, rows.end(), std::mem_fn(&Row::ends_in_path))) {
    return static_cast<std::size_t>(first_path - rows.begin());
  }
  const auto heading = std::find_if(rows.begin(), first_path,
                                    [](const Row& row) { return says_rack(row.fields.back()); });
  return heading == first_path ? 0 : static_cast<std::size_t>(heading - rows.begin()) + 1;
}

// Whether `heading` names the columns of `next`, and the rack's is not the last of them.
bool misplaces_rack(const Row& heading, const Row& next) {
  return heading.fields.size() == next.fields.size() && !heading.ends_in_path() &&
         !next.ends_in_path() && !says_rack(next.fields.back()) &&
         std::any_of(heading.fields.begin(), heading.fields.end() - 1, says_rack);
}

}  // namespace

std::string rack_path(std::string_view rack) {
  check_name(rack, "rack");
  return fmt::format("{}{}", rack.starts_with('/') ? "" : "/", rack);
}

void read_rack_table(std::string_view text, std::string_view origin, LoadedConfig& loaded) {
  const auto rows = rows_of(text, origin);
  if (rows.empty())
    loaded.warnings.push_back(printable(origin) + ": names no host or key, and is ignored");
  const auto headings = heading_rows(rows);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const auto& fields = rows[at].fields;
    const auto place = fmt::format("{}:{}", printable(origin), rows[at].line);
    const auto whole = [&] { return quote(fmt::format("{}", fmt::join(fields, " "))); };
    if (at + 1 < rows.size() && misplaces_rack(rows[at], rows[at + 1])) {
      throw Error{fmt::format("{}: the columns are {}; keep only the host's and then the rack's",
                              place, whole())};
    }
    if (at < headings && !rows[at].is_setting()) {
      loaded.warnings.push_back(fmt::format(
          "{}: {} is taken for a heading, and ignored; a rack begins with /", place, whole()));
      continue;
    }
    const auto hosts = std::span{fields}.first(fields.size() - 1);
    const auto is_path = [](std::string_view field) {
      return field.find('/') != std::string_view::npos;
    };
    if (hosts.empty() || rows[at].is_setting() || (hosts.size() > 2 && !rows[at].ends_in_path()) ||
        std::ranges::any_of(hosts, is_path)) {
      throw Error{
          fmt::format("{}: {} is not a host and then its rack, as in 'node1 /rack1'; if "
                      "this is no table of racks, end its name in .toml or .xml",
                      place, whole())};
    }
    for (const auto& host : hosts) add(host, fields.back(), place, loaded);
  }
}

void read_rack_map(const XmlFile& file, LoadedConfig& loaded) {
  std::size_t hosts = 0;
  for (const auto node : file.root()) {
    if (node.type() != pugi::node_element) continue;
    check_host_count(++hosts, file.path().native());
    add(trim(node.attribute("name").value()), trim(node.attribute("rack").value()),
        file.place(node), loaded);
  }
}

}  // namespace heddle::config
