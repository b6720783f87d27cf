#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/model/config.hpp"

// The values in YARN's files, read as Java and Hadoop read them. Parsers throw `Error`.
namespace heddle::config {

/// The unit that each declared kind is counted in, by Heddle's name for the kind.
using Units = std::map<std::string, std::string, std::less<>>;

int parse_int(std::string_view text);
std::int64_t parse_long(std::string_view text);
/// Rounded once, from the decimal straight to single precision.
float parse_single(std::string_view text);
double parse_double(std::string_view text);

/// One of YARN's units, such as "Gi", or "" for none.
std::string parse_unit(std::string_view text);
/// "4096" or "4Gi", as a whole number of `unit`.
double parse_quantity(std::string_view text, std::string_view unit);

/// "40", "3w", "[memory=8192,vcores=8]" or "[memory=50%,vcores=1w]".
Capacity parse_capacity(std::string_view text, const Units& units);
Maximum parse_maximum(std::string_view text, const Units& units);
/// "memory-mb=4096,vcores=2". The kinds that it does not list are 0.
Amounts parse_allocation(std::string_view text, const Units& units);

/// "*", or users, one space and groups.
Acl parse_acl(std::string_view text);
std::vector<QueueMapping> parse_mappings(std::string_view text);

/// A percentage or weight with its mark: "40%" or "3w". Nothing if it has neither mark.
std::optional<Portion> parse_share(std::string_view text);
/// `Amounts` if every portion is an amount.
Capacity capacity_from(PortionsByKind portions);

}  // namespace heddle::config
