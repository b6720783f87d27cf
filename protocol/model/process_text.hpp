#pragma once

#include <map>
#include <string>
#include <string_view>

#include <unistd.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

// A process's arguments and environment.
namespace heddle {

/// The kernel would cut the text short there, and run something else than was asked for.
inline void refuse_nul(std::string_view text) {
  if (text.find('\0') == std::string_view::npos) return;
  throw Error{quote(text) + " holds a NUL byte, which no process can be given"};
}

inline std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> env;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text{*entry};
    const auto equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    env.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return env;
}

}  // namespace heddle
