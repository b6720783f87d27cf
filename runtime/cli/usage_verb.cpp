#include <fmt/format.h>

#include "runtime/cli/common_options.hpp"
#include "runtime/cli/usage_reports.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/client/forms/usage.hpp"
#include "runtime/client/forms/values.hpp"

namespace heddle::cli {
namespace {

using std::chrono::sys_days;

Option day_option(std::string_view name, std::string_view help, sys_days& day) {
  return {name, "DAY", help, [&day](const std::string& value) {
            day = parse_day(
                value, std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now()));
          }};
}

}  // namespace

int verbs::usage(const Invocation& invocation) {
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

}  // namespace heddle::cli
