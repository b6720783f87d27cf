#pragma once

#include <chrono>
#include <string>

#include <nlohmann/json.hpp>

#include "heddle/job.hpp"

// How Heddle writes JSON.
namespace heddle::json {

using Json = nlohmann::ordered_json;

/// In ASCII, so that no terminal obeys it. Bytes that are not UTF-8 become U+FFFD.
std::string dump(const Json& value);
std::string line(const Json& value);

/// A whole one has no decimal point.
Json number(double value);
Json seconds(std::chrono::milliseconds span);
Json known_amounts(const Amounts& amounts);
/// With a zero for each of the usual kinds that it lacks.
Json all_amounts(const Amounts& amounts);

}  // namespace heddle::json
