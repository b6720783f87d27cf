#include <cstdlib>

#include <catch2/catch.hpp>

#include "tests/support/files.hpp"

namespace heddle::testing {

namespace fs = std::filesystem;

std::optional<fs::path> public_data(std::string_view relative) {
  const char* chosen = std::getenv("HEDDLE_DATA");
  auto path = (chosen ? fs::path{chosen} : source_folder() / "../shared/data") / relative;
  if (fs::exists(path)) return path;
  WARN("SKIPPED: " << path << " is absent");  // CTest reports this word as a skip.
  return std::nullopt;
}

}  // namespace heddle::testing
