#pragma once

#include <optional>
#include <string>

#include <sys/types.h>

namespace heddle::cli {

/// Stdin, for one attempt after another. Each gets all of it, unless it is typed.
class InputSource {
 public:
  InputSource();

  /// Whether `read` would return at once, whatever the descriptor says.
  bool has_more_at_hand() const { return replayed_ < kept_.size(); }
  /// Empty if there is nothing just now, and nothing at its end. Throws `Error`.
  std::optional<std::string> read();
  /// Throws `Error` if too much has gone by to give it again.
  void rewind();

 private:
  bool is_typed_;
  off_t start_;  ///< Negative if it cannot seek.
  std::string kept_;
  std::size_t replayed_ = 0;
  bool overflowed_ = false;
};

}  // namespace heddle::cli
