#include "protocol/model/causes.hpp"

#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "protocol/model/wording.hpp"

namespace heddle {
namespace {

// `jobs` has a reason for each job that waits, so no field grows with the cluster.
std::string list_field(const auto& items) {
  constexpr std::size_t most = 6;
  if (items.size() <= most) return fmt::format("{}", fmt::join(items, ","));
  const auto rest = std::next(items.begin(), most - 1);
  return fmt::format("{},+{}", fmt::join(items.begin(), rest, ","), items.size() - (most - 1));
}

}  // namespace

FieldValue::FieldValue(double number) : text{fmt::format("{}", number)} {}
FieldValue::FieldValue(const std::vector<std::string>& names) : text{list_field(names)} {}
FieldValue::FieldValue(const std::set<JobId>& jobs) : text{list_field(jobs)} {}

FieldValue::FieldValue(const Amounts& amounts) {
  for (const auto& [kind, amount] : amounts) {
    if (amount != 0 || amounts.size() == 1)
      text += fmt::format("{}{}={}", text.empty() ? "" : ",", kind, amount);
  }
}

FieldValue::FieldValue(const Error& error)
    : FieldValue{error.cause().code.empty() ? make_cause("other", error.what()) : error.cause()} {}

Amounts lane_amount(const Kinds& kinds, Lane lane, std::int64_t units) {
  return {{kinds.name(lane), kinds.amount(lane, units)}};
}

Cause cause_from(const CatalogueEntry& entry, std::initializer_list<FieldValue> values) {
  Cause cause{.code = std::string{entry.code}};
  const auto* value = values.begin();
  for (const auto& name : split_list(entry.fields, ' ')) {
    if (!value->text.empty()) cause.fields[name] = value->text.substr(0, limits::path_bytes);
    for (const auto& [inner, text] : value->fields)
      cause.fields[fmt::format("{}.{}", name, inner)] = text;
    ++value;
  }
  return cause;
}

Error error_from(Cause cause) {
  const auto message = word(cause);
  return Error{message, Error::Kind::refused, std::move(cause)};
}

Reason reason_from(Reason::Kind kind, Cause cause) { return {kind, word(cause), std::move(cause)}; }

}  // namespace heddle
