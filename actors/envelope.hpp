#pragma once

#include <cstdint>
#include <typeinfo>
#include <utility>

#include <caf/allowed_unsafe_message_type.hpp>

#include "actors/handle.hpp"

// Each of Heddle's messages travels in CAF as a header and an envelope.
namespace heddle {

struct Header {
  std::uint64_t slot = 0;
  const std::type_info* type = nullptr;  ///< For logs of messages.
};

template <class Message>
struct Envelope {
  Envelope() = default;
  explicit Envelope(Message&& content) : message{std::move(content)} {}

  Message message;
};

}  // namespace heddle

// Within a process, nothing is serialised.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(heddle::Header)
template <class Message>
struct caf::allowed_unsafe_message_type<heddle::Envelope<Message>> : std::true_type {};
