#include <fmt/format.h>

#include "runtime/cli/common_options.hpp"
#include "runtime/cli/usage_reports.hpp"
#include "runtime/cli/values.hpp"
#include "runtime/cli/verbs.hpp"

namespace heddle::cli {
namespace {

using std::chrono::sys_days;

Option day_option(std::string_view name, std::string_view help, sys_days& day) {
  return {name, "DAY", help, [&day](const std::string& value) {
            day = parse_day(
                value, std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()));
          }};
}

/// Adds up the rows that differ only in the column that is `dropped`.
std::vector<Usage> without(std::vector<Usage> rows, std::string Usage::* dropped) {
  std::map<std::string, Usage> sums;
  for (auto& row : rows) {
    (row.*dropped).clear();
    auto& sum = sums.try_emplace(row.user + row.queue, Usage{row.user, row.queue}).first->second;
    for (const auto& [kind, hours] : row.hours) sum.hours[kind] += hours;
  }
  rows.clear();
  for (auto& [key, sum] : sums) rows.push_back(std::move(sum));
  return rows;
}

}  // namespace

int verbs::usage(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  bool csv = false;
  auto first = sys_days::min();
  auto last = sys_days::max();
  std::string Usage::* dropped = nullptr;
  const auto choose_grouping = [&](const std::string& value) {
    const auto by = to_lower(value);
    if (by != "user" && by != "queue")
      throw Error{fmt::format("{} is neither user nor queue", quote(value))};
    dropped = by == "user" ? &Usage::queue : &Usage::user;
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
  const auto as_table = csv ? usage_as_csv : usage_as_text;
  print(format.json ? as_json(rows) : as_table(rows));
  return 0;
}

}  // namespace heddle::cli
