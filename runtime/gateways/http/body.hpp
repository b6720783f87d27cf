#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "heddle/error.hpp"

// Reading the JSON of a request.
namespace heddle::http {

/// An empty body is an empty object, and a decimal becomes its text. Throws `Error`.
nlohmann::json parse_object(std::string_view body);

/// Throws `Error` for a name that is not among those `known`. `what` is such as "key".
void check_known(std::string_view what, const std::string& name,
                 std::span<const std::string> known);

/// A value of a body as it would be typed on the command line. Throws `Error`.
std::string text_of(const nlohmann::json& value);
/// The same for a list, which may also be given as its one item.
std::vector<std::string> texts_of(const nlohmann::json& value);

/// What `read` makes of the value under `key`, if there is one. Its `Error` gets the key's name.
template <class Read>
auto member(const nlohmann::json& object, const std::string& key, Read read)
    -> std::optional<std::invoke_result_t<Read, std::string>> try {
  if (!object.contains(key) || object[key].is_null()) return std::nullopt;
  return read(text_of(object[key]));
} catch (const Error& fault) {
  throw Error{key + ": " + fault.what()};
}

inline std::string as_it_is(std::string text) { return text; }

}  // namespace heddle::http
