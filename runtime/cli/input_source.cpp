#include "runtime/cli/input_source.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "runtime/base/posix/descriptor.hpp"

namespace heddle::cli {

InputSource::InputSource()
    : is_typed_{::isatty(STDIN_FILENO) == 1},
      start_{is_typed_ ? -1 : ::lseek(STDIN_FILENO, 0, SEEK_CUR)} {}

std::optional<std::string> InputSource::read() {
  if (has_more_at_hand()) {
    auto bytes = kept_.substr(replayed_, limits::output_chunk_bytes);
    replayed_ += bytes.size();
    return bytes;
  }
  std::string bytes(limits::output_chunk_bytes, '\0');
  const auto size = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  // A terminal that has hung up has typed no Ctrl-D, and its SIGHUP ends the job.
  if (size == 0 && is_typed_ && ::isatty(STDIN_FILENO) == 0) return "";
  if (size == 0 || (size < 0 && errno == EBADF)) return std::nullopt;
  // A terminal refuses a reader that is in the background.
  if (size < 0 && (errno == EAGAIN || errno == EINTR || is_typed_)) return "";
  if (size < 0) throw Error{"cannot read the input: " + system_message()};
  bytes.resize(size);

  if (is_typed_ || start_ >= 0) return bytes;
  overflowed_ = overflowed_ || kept_.size() + bytes.size() > limits::replayed_input_bytes;
  if (overflowed_) {
    std::string{}.swap(kept_);
  } else {
    kept_ += bytes;
  }
  replayed_ = kept_.size();
  return bytes;
}

void InputSource::rewind() {
  if (overflowed_) {
    throw Error{
        fmt::format("the task has to start again, and more than {} MiB of its input have gone by; "
                    "give it a file in place of a pipe",
                    limits::replayed_input_bytes / limits::mib)};
  }
  if (start_ >= 0) ::lseek(STDIN_FILENO, start_, SEEK_SET);
  replayed_ = 0;
}

}  // namespace heddle::cli
