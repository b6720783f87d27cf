#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/model/text.hpp"

// The small pieces of reading what drivers and their tools print.
namespace heddle::plugins {

/// The lines that are not blank, trimmed.
std::vector<std::string> lines(std::string_view text);
std::vector<std::string> words(std::string_view text);

/// What lies between the first `open` and the next `close`, or else the end. Empty without `open`.
std::string_view between(std::string_view text, std::string_view open, std::string_view close);

std::string pci_address(unsigned domain, unsigned bus, unsigned slot, unsigned function);
/// Any tool's spelling, such as "0000F8D6:00:00.0" or "02:00.00", as sysfs spells it.
std::optional<std::string> pci_address(std::string_view text);

/// Throws `Error` for output of `source` that cannot be trusted.
[[noreturn]] void throw_garbled(std::string_view source, std::string_view problem);

}  // namespace heddle::plugins
