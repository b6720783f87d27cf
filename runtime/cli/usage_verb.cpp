#include <span>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "heddle/cluster.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/csv.hpp"
#include "runtime/cli/common_options.hpp"
#include "runtime/cli/console.hpp"
#include "runtime/cli/table.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/values.hpp"

namespace heddle::cli {
namespace {

using Cells = std::vector<std::string>;

constexpr double megabytes_in_a_gigabyte = 1024;

/// The usual three, and any other that somebody has held.
Cells kinds_in(std::span<const Usage> rows) {
  Cells kinds{kind::cpus, kind::gpu, kind::memory};
  for (const auto& row : rows) {
    for (const auto& [kind, hours] : row.hours) {
      if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
    }
  }
  return kinds;
}

std::string unit_of(const std::string& kind) {
  if (kind == kind::cpus) return "cpu";
  return kind == kind::memory ? "memory_gib" : kind;
}

Cells headings_of(const Cells& kinds) {
  Cells headings{"user", "queue"};
  for (const auto& kind : kinds) headings.push_back(unit_of(kind) + "_hours");
  return headings;
}

Cells cells_of(const Usage& row, const Cells& kinds, int decimals) {
  Cells cells{row.user, row.queue};
  for (const auto& kind : kinds) {
    const auto hours =
        amount_of(row.hours, kind) / (kind == kind::memory ? megabytes_in_a_gigabyte : 1);
    cells.push_back(fmt::format("{:.{}f}", hours, decimals));
  }
  return cells;
}

std::string usage_as_text(std::span<const Usage> rows, Palette palette = {});

std::string usage_as_text(std::span<const Usage> rows, Palette palette) {
  const auto kinds = kinds_in(rows);
  auto headings = headings_of(kinds);
  for (auto& heading : headings)
    heading = boost::replace_all_copy(boost::to_upper_copy(printable(heading)), "_", "-");
  Table table{headings};
  for (const auto& row : rows) {
    const auto cells = cells_of(row, kinds, 2);
    table.add({cells.begin(), cells.end()});
  }
  return table.render(palette);
}

std::string usage_as_csv(std::span<const Usage> rows) {
  const auto kinds = kinds_in(rows);
  auto text = csv_line(headings_of(kinds));
  for (const auto& row : rows) text += csv_line(cells_of(row, kinds, 6));
  return text;
}

using std::chrono::sys_days;

Option day_option(std::string_view name, std::string_view help, sys_days& day) {
  return {name, "DAY", help, [&day](const std::string& value) {
            day = parse_day(
                value, std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()));
          }};
}

int report_usage(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  bool csv = false;
  auto first = sys_days::min();
  auto last = sys_days::max();
  UsageColumn dropped = nullptr;
  const auto choose_grouping = [&](const std::string& value) {
    dropped = column_dropped_by(value);
  };
  invocation.parse(
      {cluster.option(),
       format.option(),
       switch_option("csv", "Print CSV", csv),
       day_option("since", "The first day, in UTC, as 2026-03-01 or 30d", first),
       day_option("until", "The last day", last),
       {"by", "user|queue", "One row for each (default: for each pair)", choose_grouping}});
  if (csv && format.json) throw invocation.misuse("give --csv or --json, not both");
  if (first > last) throw invocation.misuse("--since is after --until");

  auto rows = cluster.connect().usage(first, last);
  if (dropped != nullptr) rows = without(std::move(rows), dropped);
  if (format.json) {
    print(as_json(rows));
  } else {
    print(csv ? usage_as_csv(rows) : usage_as_text(rows, Palette::of_stdout()));
  }
  return 0;
}

}  // namespace

constexpr Verb usage_verb{{"usage", "", "Sum up CPU- and GPU-hours by user and queue",
                           "heddle usage --since 30d --by user\n"
                           "heddle usage --since 2026-03-01 --until 2026-03-31 --csv > march.csv"},
                          report_usage};

}  // namespace heddle::cli
