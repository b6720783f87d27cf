#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace heddle::spark {

using Properties = std::map<std::string, std::string, std::less<>>;

/// Java's properties format, with values trimmed as Spark does. A repeated key's last value counts.
Properties parse_properties(std::string_view text);

}  // namespace heddle::spark
