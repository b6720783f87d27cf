#include "protocol/model/assert.hpp"

#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

namespace heddle {

void invariant_broken(const char* condition, const char* file, int line) {
  fmt::print(stderr, "heddle: this is a bug: {}:{}: expected {}\n", file, line, condition);
  std::abort();
}

}  // namespace heddle
