#include "protocol/model/assert.hpp"

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace heddle {
namespace {

thread_local bool assertions_throw = false;

}  // namespace

void invariant_broken(const char* condition, const char* file, int line) {
  const auto fault = fmt::format("this is a bug: {}:{}: expected {}", file, line, condition);
  if (assertions_throw) throw std::logic_error{fault};
  fmt::print(stderr, "heddle: {}\n", fault);
  std::abort();
}

ThrowingAssertions::ThrowingAssertions(bool on) : before_{std::exchange(assertions_throw, on)} {}

ThrowingAssertions::~ThrowingAssertions() { assertions_throw = before_; }

}  // namespace heddle
