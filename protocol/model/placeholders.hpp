#pragma once

#include <functional>
#include <string>
#include <vector>

// Patterns with names in braces, such as "logs/{job}.out".
namespace heddle {

/// Replaces each {NAME}. What goes in is not looked at again, so a value stays what it is.
std::string fill_in(std::string_view pattern,
                    const std::function<std::string(std::string_view name)>& value_of);

std::vector<std::string> placeholders_in(std::string_view pattern);

}  // namespace heddle
