#include "protocol/model/text.hpp"

#include <catch2/catch.hpp>

#include "tests/support/files.hpp"

using namespace heddle;

TEST_CASE("control characters cannot reach a terminal") {
  CHECK(printable("a\x1b[2J\nb") == "a\\x1b[2J\\x0ab");
  CHECK(printable("\xc2\x9b") == "\\u009b");
  CHECK(printable(std::string{"a\xe2\x80"} + "\xae—\xe2\x81" + "\xa7z") == "a\\u202e—\\u2067z");
  CHECK(printable("größe 큐") == "größe 큐");
}

TEST_CASE("a misspelling finds its word and nonsense finds none") {
  const std::vector<std::string> words{"capacity", "maximum-capacity", "state"};
  CHECK(nearest("maximum-capactiy", words) == "maximum-capacity");
  CHECK(nearest("STATE", words) == "state");
  CHECK_FALSE(nearest("ordering", words));
}

TEST_CASE("long lists are cut short") {
  const std::vector<std::string> hosts{"a", "b", "c", "d", "e", "f", "g", "h"};
  CHECK(enumerate(std::span{hosts}.first(2), "or") == "a or b");
  CHECK(enumerate(hosts, "and") == "a, b, c, d, e and 3 others");
}

TEST_CASE("reading a file drops its byte-order mark and names what goes wrong") {
  const testing::TempFolder folder;
  CHECK(read_file(folder.write("marked", "\xef\xbb\xbftext"), 100) == "text");
  CHECK_THROWS_WITH(read_file(folder.path() / "absent", 100), Catch::Contains("No such file"));
  CHECK_THROWS_WITH(read_file(folder.path(), 100), Catch::Contains("Is a directory"));
  CHECK_THROWS_WITH(read_file("/dev/zero", 4096), Catch::Contains("limit of 4 KiB"));
}
