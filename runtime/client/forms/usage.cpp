#include "runtime/client/forms/usage.hpp"

#include <fmt/format.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle {

UsageColumn column_dropped_by(std::string_view grouping) {
  const auto by = to_lower(grouping);
  if (by != "user" && by != "queue")
    throw Error{fmt::format("{} is neither user nor queue", quote(grouping))};
  return by == "user" ? &Usage::queue : &Usage::user;
}

std::vector<Usage> without(std::vector<Usage> rows, UsageColumn dropped) {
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

}  // namespace heddle
