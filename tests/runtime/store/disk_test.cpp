// What every `Disk` must do.

#include <catch2/catch.hpp>

#include "heddle/error.hpp"
#include "runtime/simulation/simulated_disk.hpp"
#include "runtime/store/sqlite_disk.hpp"
#include "tests/support/files.hpp"

namespace heddle::testing {
namespace {

using Values = std::vector<Frame>;

struct OnSqlite {
  Disk& reopen() {
    disk.reset();
    disk = open_sqlite_disk(folder.path() / "store.db");
    return *disk;
  }

  TempFolder folder;
  std::shared_ptr<Disk> disk;
};

struct InSimulation {
  Disk& reopen() { return disk; }

  VirtualLoop loop{{}};
  SimulatedDisk disk{loop};
};

Values all_on(Disk& disk) {
  Values values;
  disk.read([&](const Frame& value) { values.push_back(value); });
  return values;
}

Batch batch_of(const std::map<std::string, Frame>& values) {
  Batch batch;
  for (const auto& [key, value] : values) batch.put(key, value);
  return batch;
}

TEMPLATE_TEST_CASE("a disk keeps each key's last value, in the keys' order", "", OnSqlite,
                   InSimulation) {
  TestType place;
  CHECK(all_on(place.reopen()).empty());
  const Frame large(1'000'000, 7);
  place.reopen().write(batch_of({{"b", {2}}, {"\xc3\xa9'\"", {4}}}));
  place.reopen().write(batch_of({{"a", large}, {"b", {3, 0}}}));
  CHECK(bool{all_on(place.reopen()) == Values{large, {3, 0}, {4}}});
}

TEMPLATE_TEST_CASE("joined batches do what they would have done one by one", "", OnSqlite,
                   InSimulation) {
  TestType place;
  place.reopen().write(batch_of({{"a", {1}}, {"b", {2}}, {"b/1", {3}}, {"c", {4}}, {"ca", {5}}}));

  auto batch = batch_of({{"b/2", {6}}, {"d", {7}}});
  Batch later;
  later.erase({"b", "c"});
  later.put("b/1", {8});
  batch.append(later);
  place.reopen().write(batch);
  CHECK(all_on(place.reopen()) == Values{{1}, {8}, {5}, {7}});
}

TEST_CASE_METHOD(OnSqlite, "a database is for its owner's eyes, and for one process") {
  reopen().write(batch_of({{"a", {1}}}));
  using std::filesystem::perms;
  for (const auto& file : std::filesystem::directory_iterator{folder.path()}) {
    CHECK(file.status().permissions() == (perms::owner_read | perms::owner_write));
  }
  CHECK_THROWS_WITH(open_sqlite_disk(folder.path() / "store.db"), Catch::Contains("locked"));
}

}  // namespace
}  // namespace heddle::testing
