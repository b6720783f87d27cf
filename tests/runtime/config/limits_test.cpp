#include "protocol/model/limits.hpp"

#include <catch2/catch.hpp>

#include "tests/runtime/config/loading.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

std::string repeat(std::string_view text, std::size_t count) {
  std::string repeated;
  for (; count > 0; --count) repeated += text;
  return repeated;
}

TEST_CASE("a file that is too large is refused, even one with no end") {
  CHECK_THROWS_WITH(load_config(std::vector<std::filesystem::path>{"/dev/zero"}),
                    Contains("larger than the limit"));
}

TEST_CASE("a file of any kind with too many entries is refused") {
  const auto [name, head, entry, tail] =
      GENERATE(table<std::string, std::string, std::string, std::string>({
          {"a.xml", "<configuration>", "<property name='a'/>", "</configuration>"},
          {"a.xml", "<property name='yarn.resource-types' value='", "a,", "'/>"},
          {"a.toml", "shared_labels = [", "'a',", "]"},
          {"a.toml", "", "a.b = 1\n", ""},
          {"a.data", "", "a /r1\n", ""},
          {"a.map", "<topology>", "<node name='a' rack='r'/>", "</topology>"},
      }));
  CHECK_THROWS_WITH(load(name, head + repeat(entry, limits::config_entries + 1) + tail),
                    Contains(name) && Contains("past the limit of 500000"));
}

TEST_CASE("deep nesting is refused before it can fill the stack") {
  constexpr std::size_t depth = 100'000;
  CHECK_THROWS_WITH(
      load("a.xml", repeat("<configuration>", depth) + repeat("</configuration>", depth)),
      Contains("past the limit of 64"));
  CHECK_THROWS_WITH(load("a.toml", "a = " + repeat("[", depth)), Contains("depth of 256"));

  const std::string before = GENERATE("1", "\"\"\"\n\"\"\"", "'''\n'''", R"("""a"""")", R"("\"")",
                                      R"('\')", R"("")", "1 # it's\n");
  CAPTURE(before);
  CHECK_THROWS_WITH(
      load("a.toml", fmt::format("x = [{}, {{ a{} = 1 }}]", before, repeat(".a", depth))),
      Contains("limit of 64 parts"));
}

TEST_CASE("dots in a string or a comment are no parts of a key") {
  const auto dots = repeat("a.", 100);
  const auto loaded =
      load("a.toml", fmt::format("# {0}\nshared_labels = ['''\n{0}''', \"{0}\"]", dots));
  CHECK(loaded.config.shared_labels.contains(dots));
}

}  // namespace
}  // namespace heddle::testing
