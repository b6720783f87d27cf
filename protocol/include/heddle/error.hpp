#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace heddle {

/// Why something is refused or has to wait, for programs to act on and to word for their own users.
struct Cause {
  std::string code{};  ///< Such as "no_such_job". Empty if there is only a sentence.
  std::map<std::string, std::string> fields{};

  bool operator==(const Cause&) const = default;
};

/// What Heddle throws. `what()` is one sentence that names the cause and the way out.
class Error : public std::runtime_error {
 public:
  enum class Kind : std::uint8_t {
    refused,      ///< Understood, and not done: a bad file, an unknown queue, a task too large.
    usage,        ///< An option or argument that makes no sense.
    unreachable,  ///< No cluster was found, or it does not answer.
  };

  explicit Error(const std::string& message, Kind kind = Kind::refused, Cause cause = {})
      : std::runtime_error{message},
        kind_{kind},
        cause_{std::make_shared<const Cause>(std::move(cause))} {}

  Kind kind() const noexcept { return kind_; }
  const Cause& cause() const noexcept { return *cause_; }

 private:
  Kind kind_;
  std::shared_ptr<const Cause> cause_;  // Shared, since copying an exception must not throw.
};

}  // namespace heddle
