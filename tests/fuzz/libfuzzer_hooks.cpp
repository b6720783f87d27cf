// Makes one libFuzzer program serve every target. libFuzzer ignores options with two dashes.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <span>

#include <fmt/core.h>

#include "tests/fuzz/target.hpp"

namespace {

using heddle::fuzz::Target;

Target chosen;

std::string_view option(std::span<char*> words, std::string_view prefix) {
  for (const std::string_view word : words) {
    if (word.starts_with(prefix)) return word.substr(prefix.size());
  }
  return {};
}

void write_seeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (int number = 0; const auto& seed : chosen.seeds) {
    std::ofstream{folder / fmt::format("seed-{}", ++number), std::ios::binary} << seed;
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's own.

/// With no --target=NAME, lists the names. --seed-into=FOLDER adds the target's seeds to a corpus.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::span words{*arguments, static_cast<std::size_t>(*count)};
  const auto name = option(words, "--target=");
  const auto targets = heddle::fuzz::all_targets();
  const auto found = std::ranges::find(targets, name, &Target::name);
  if (found == targets.end()) {
    if (!name.empty()) fmt::print(stderr, "There is no target {}. These are the targets:\n", name);
    for (const auto& target : targets) fmt::print("{}\n", target.name);
    std::exit(name.empty() ? 0 : 2);
  }
  chosen = *found;
  if (const auto folder = option(words, "--seed-into="); !folder.empty()) write_seeds(folder);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  refusal_of(chosen, {reinterpret_cast<const char*>(bytes), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
