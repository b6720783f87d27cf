#include "protocol/model/task_set.hpp"

#include <bitset>

#include <catch2/catch.hpp>

#include "tests/scheduler/dice.hpp"

namespace heddle::testing {
namespace {

constexpr std::uint32_t tasks = 40;
using Bits = std::bitset<tasks>;

std::pair<TaskSet, Bits> random_set(Dice& dice) {
  std::vector<TaskRange> ranges(dice.below(6));
  Bits bits;
  for (auto& [first, last] : ranges) {
    first = dice.below(tasks);
    last = std::min(first + dice.below(8), tasks - 1);
    for (auto task = first; task <= last; ++task) bits.set(task);
  }
  return {TaskSet::of(ranges), bits};
}

TaskSet set_of(const Bits& bits) {
  TaskSet set;
  for (std::uint32_t task = 0; task < tasks; ++task) {
    if (bits[task]) set.append(task);
  }
  return set;
}

TEST_CASE("sets of tasks agree with sets of bits") {
  Dice dice{1};
  for (int round = 0; round < 2000; ++round) {
    const auto [a, a_bits] = random_set(dice);
    const auto [b, b_bits] = random_set(dice);
    const auto task = dice.below(tasks);
    CAPTURE(to_string(a), to_string(b), task);
    REQUIRE(a + b == set_of(a_bits | b_bits));
    REQUIRE(a - b == set_of(a_bits & ~b_bits));
    REQUIRE(a.size() == a_bits.count());
    REQUIRE(a.contains(task) == a_bits[task]);
  }
}

TEST_CASE("a set of tasks is written as its ranges") {
  const auto set = TaskSet::of({{7, 7}, {0, 1}, {2, 3}, {9, 12}});
  CHECK(to_string(set) == "0-3,7,9-12");
  CHECK(to_string(set, 2) == "0-3,7,...");
}

}  // namespace
}  // namespace heddle::testing
