#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/wire/frame.hpp"

// On a stream, a frame is its length in bytes, in 32 bits and little-endian, and then its words.
namespace heddle {

void append_frame(std::string& bytes, const Frame& frame);

/// Puts frames together from bytes that come in any pieces.
class FrameReader {
 public:
  /// Takes from the front of `bytes`, up to the end of one frame, and returns that frame if it is
  /// complete. Throws `Error`, before allocating, at a length that is malformed or past the limit.
  std::optional<Frame> take(std::string_view& bytes, std::size_t limit_bytes);

 private:
  std::array<char, 4> length_{};
  std::size_t length_filled_ = 0;
  Frame frame_;
  std::size_t frame_filled_ = 0;
};

}  // namespace heddle
