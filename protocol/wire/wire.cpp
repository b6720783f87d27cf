#include "protocol/wire/wire.hpp"

#include <heddle.capnp.h>

#include "protocol/wire/codec.hpp"
#include "protocol/wire/described.hpp"

namespace heddle::wire {

HEDDLE_DEFINE_VARIANT(Body)

Frame encode(const Envelope& envelope) { return codec::encode<schema::Envelope>(envelope); }

Envelope decode(const Frame& frame) { return codec::decode<schema::Envelope, Envelope>(frame); }

std::optional<Directory> directory_in(const Frame& frame) {
  bool is_one = false;
  codec::parse_frame(frame, capnp::Schema::from<schema::Envelope>(),
                     [&](capnp::DynamicStruct::Reader root) {
                       is_one = root.as<schema::Envelope>().getBody().isDirectory();
                     });
  return is_one ? std::optional{std::get<Directory>(decode(frame).body)} : std::nullopt;
}

}  // namespace heddle::wire
