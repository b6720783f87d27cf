// Keeps the targets honest where there is no libFuzzer.
#include <random>

#include <catch2/catch.hpp>

#include "protocol/model/text.hpp"
#include "tests/fuzz/target.hpp"

namespace heddle::fuzz {
namespace {

/// Changes a byte, drops a piece, repeats a piece or cuts off the end.
std::string mutated(std::string input, std::mt19937& random) {
  if (input.empty()) return input;
  const auto at = random() % input.size();
  const auto length = 1 + random() % 16;
  switch (random() % 4) {
    case 0:
      input[at] = static_cast<char>(random());
      return input;
    case 1:
      return input.erase(at, length);
    case 2:
      return input.insert(at, input.substr(random() % input.size(), length));
    default:
      return input.substr(0, at);
  }
}

}  // namespace

TEST_CASE("every target accepts its seeds") {
  for (const auto& target : all_targets()) {
    CAPTURE(target.name);
    CHECK_FALSE(target.seeds.empty());
    for (const auto& seed : target.seeds) {
      INFO(printable(seed));
      CHECK(refusal_of(target, seed) == "");
    }
  }
}

TEST_CASE("a damaged seed gives a value or an error") {
  for (const auto& target : all_targets()) {
    std::mt19937 random{1};
    for (std::size_t round = 0; round < 300; ++round) {
      auto input = target.seeds[round % target.seeds.size()];
      for (auto left = 1 + random() % 3; left > 0; --left) input = mutated(input, random);
      INFO(target.name << ": " << printable(input));
      REQUIRE_NOTHROW(refusal_of(target, input));
    }
  }
}

TEST_CASE("no input leads a target out of its folder") {
  const auto [name, input] = GENERATE(table<std::string, std::string>({
      {"hadoop-xml", "<configuration><include href='../x'/></configuration>"},
      {"hadoop-xml", joined({"<configuration><include href='more.xml'/></configuration>",
                             "<configuration><include href='..&#47;x'/></configuration>"})},
      {"racks", "<configuration><include href='../x'/></configuration>"},
      {"plugin-answer", joined({"list", R"({"devices": [{"id": "a", "path": "/\u002e./x"}]})"})},
  }));
  const auto targets = all_targets();
  const auto target = std::ranges::find(targets, name, &Target::name);
  REQUIRE(target != targets.end());
  CHECK(refusal_of(*target, input) == "it may leave its folder");
}

}  // namespace heddle::fuzz
