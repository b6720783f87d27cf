#pragma once

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "heddle/error.hpp"
#include "heddle/job.hpp"
#include "protocol/model/catalogue.hpp"
#include "protocol/model/kinds.hpp"

// Makes errors and reasons from the catalogue, as in `throw make_error("no_such_job", id)`.
namespace heddle {

/// A code, which compiles only if the catalogue has it, with this many fields.
template <std::size_t Fields>
struct Code {
  consteval Code(const char* code)
      : entry{catalogue.at(std::ranges::find(catalogue, code, &CatalogueEntry::code) -
                           catalogue.begin())} {
    const auto names = entry.fields;
    if ((names.empty() ? 0 : std::ranges::count(names, ' ') + 1) != Fields)
      throw Error{"the catalogue gives this code another number of fields"};
  }

  const CatalogueEntry& entry;
};

/// The value of a field. One that is empty or false is left out of the cause.
struct FieldValue {
  FieldValue(std::nullopt_t) {}
  FieldValue(const std::convertible_to<std::string_view> auto& name)
      : text{std::string_view{name}} {}
  FieldValue(std::same_as<bool> auto is_so) : text{is_so ? "true" : ""} {}
  FieldValue(std::signed_integral auto number) : text{std::to_string(number)} {}
  FieldValue(std::uint64_t number) : text{std::to_string(number)} {}
  FieldValue(std::uint32_t number) : text{std::to_string(number)} {}
  FieldValue(double number);
  template <class Rep, class Period>
  FieldValue(std::chrono::duration<Rep, Period> time)
      : FieldValue{std::chrono::duration<double>{time}.count()} {}
  FieldValue(const Amounts& amounts);
  FieldValue(const std::vector<std::string>& names);
  FieldValue(const std::set<JobId>& jobs);
  FieldValue(const Cause& cause) : text{cause.code}, fields{cause.fields} {}
  FieldValue(const Error& error);
  template <class Value>
  FieldValue(const std::optional<Value>& value) {
    if (value) *this = FieldValue(*value);
  }

  std::string text;
  std::map<std::string, std::string> fields;  ///< Of a cause within the cause.
};

/// For a field that applies only sometimes.
template <class Value>
std::optional<Value> only_if(bool applies, Value value) {
  return applies ? std::optional{std::move(value)} : std::nullopt;
}

/// For a field that is an amount of one kind, even if that is zero.
Amounts lane_amount(const Kinds& kinds, Lane lane, std::int64_t units);

Cause cause_from(const CatalogueEntry& entry, std::initializer_list<FieldValue> values);
/// The message is in the command line's words, for clients that do not know the code.
Error error_from(Cause cause);
Reason reason_from(Reason::Kind kind, Cause cause);

template <class... Values>
Cause make_cause(Code<sizeof...(Values)> code, const Values&... values) {
  return cause_from(code.entry, {FieldValue(values)...});
}

template <class... Values>
Error make_error(Code<sizeof...(Values)> code, const Values&... values) {
  return error_from(make_cause(code, values...));
}

template <class... Values>
Reason make_reason(Reason::Kind kind, Code<sizeof...(Values)> code, const Values&... values) {
  return reason_from(kind, make_cause(code, values...));
}

}  // namespace heddle
