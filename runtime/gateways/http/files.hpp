#pragma once

#include <optional>
#include <span>

#include "runtime/gateways/http/message.hpp"

namespace heddle::http {

struct BuiltInFile {
  std::string_view name;
  std::string_view bytes;
};

/// Those of page/, and openapi.yaml. The build writes this function.
std::span<const BuiltInFile> built_in_files();

/// One of those, or openapi.json.
std::optional<Response> file_named(std::string_view name);

}  // namespace heddle::http
