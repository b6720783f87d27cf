#pragma once

#include "runtime/base/posix/descriptor.hpp"
#include "tests/cluster/sandbox.hpp"

namespace heddle::testing {

/// A real pseudo-terminal, with the test at its keyboard.
class Terminal {
 public:
  Terminal();

  /// As `Sandbox::start`, in a session whose terminal this is.
  Process& start(Sandbox& sandbox, std::string_view words, std::string_view script = {});
  void type(std::string_view keys);
  void resize(unsigned short rows, unsigned short columns);
  /// Waits until `text` has appeared, after whatever was waited for last.
  bool shows(std::string_view text);
  bool is_raw() const;

 private:
  Descriptor keyboard_;
  Descriptor line_;
  std::string screen_;
};

}  // namespace heddle::testing
