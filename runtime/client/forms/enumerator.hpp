#pragma once

#include <optional>
#include <string>

#include <boost/describe/enum_from_string.hpp>

#include "protocol/wire/described.hpp"

namespace heddle {

template <class Enum>
std::optional<Enum> enumerator_named(const std::string& name) {
  Enum value{};
  const bool is_one =
      boost::describe::enum_from_string(name.c_str(), value) && to_string(value) == name;
  return is_one ? std::optional{value} : std::nullopt;
}

}  // namespace heddle
