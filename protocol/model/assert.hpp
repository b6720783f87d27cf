#pragma once

namespace heddle {

[[noreturn]] void invariant_broken(const char* condition, const char* file, int line);

/// While one that is `on` lives, a broken invariant on its thread throws `std::logic_error`. That
/// is for actors inside someone else's program, which is not Heddle's to stop.
class ThrowingAssertions {
 public:
  explicit ThrowingAssertions(bool on);
  ThrowingAssertions(const ThrowingAssertions&) = delete;
  ThrowingAssertions& operator=(const ThrowingAssertions&) = delete;
  ~ThrowingAssertions();

 private:
  bool before_;
};

}  // namespace heddle

// A broken invariant is a bug, and stops the program in release builds too: a ledger that is known
// to be wrong must not hand out another device.
#define HEDDLE_ASSERT(condition) \
  ((condition) ? void() : ::heddle::invariant_broken(#condition, __FILE__, __LINE__))
