#include "runtime/base/net/framing.hpp"

#include <cstdint>
#include <span>
#include <utility>

#include <boost/endian/buffers.hpp>
#include <boost/endian/conversion.hpp>
#include <fmt/core.h>

#include "heddle/error.hpp"

namespace heddle {
namespace {

constexpr std::size_t word_bytes = sizeof(Frame::value_type);

/// Whether `target` is now full.
bool fill(std::span<char> target, std::size_t& filled, std::string_view& bytes) {
  const auto copied = bytes.copy(target.data() + filled, target.size() - filled);
  bytes.remove_prefix(copied);
  filled += copied;
  return filled == target.size();
}

Frame make_room(std::size_t length, std::size_t limit_bytes) {
  if (length > limit_bytes) {
    throw Error{fmt::format("the peer sent a message of {} bytes, and the limit is {}", length,
                            limit_bytes)};
  }
  if (length == 0 || length % word_bytes != 0) {
    throw Error{"the peer does not speak Heddle's protocol"};
  }
  return Frame(length / word_bytes);
}

}  // namespace

void append_frame(std::string& bytes, const Frame& frame) {
  const auto size = frame.size() * word_bytes;
  const boost::endian::little_uint32_buf_t length{static_cast<std::uint32_t>(size)};
  bytes.append(reinterpret_cast<const char*>(length.data()), sizeof length);
  bytes.append(reinterpret_cast<const char*>(frame.data()), size);
}

std::optional<Frame> FrameReader::take(std::string_view& bytes, std::size_t limit_bytes) {
  if (frame_.empty()) {
    if (!fill(length_, length_filled_, bytes)) return std::nullopt;
    const auto* length = reinterpret_cast<const unsigned char*>(length_.data());
    frame_ = make_room(boost::endian::load_little_u32(length), limit_bytes);
  }
  const std::span room{reinterpret_cast<char*>(frame_.data()), frame_.size() * word_bytes};
  if (!fill(room, frame_filled_, bytes)) return std::nullopt;
  length_filled_ = frame_filled_ = 0;
  return std::exchange(frame_, {});
}

}  // namespace heddle
