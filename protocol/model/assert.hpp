#pragma once

namespace heddle {

[[noreturn]] void invariant_broken(const char* condition, const char* file, int line);

}  // namespace heddle

// A broken invariant is a bug, and stops the program in release builds too: books that are known
// to be wrong must not hand out another device.
#define HEDDLE_ASSERT(condition) \
  ((condition) ? void() : ::heddle::invariant_broken(#condition, __FILE__, __LINE__))
