#include "protocol/codec.hpp"

#include <cctype>

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <kj/io.h>

#include "protocol/text.hpp"

namespace heddle::codec {

Field field_named(capnp::StructSchema schema, std::string_view member) {
  std::string name;
  for (std::size_t at = 0; at < member.size(); ++at) {
    name += member[at] == '_' ? static_cast<char>(std::toupper(member[++at])) : member[at];
  }
  return schema.getFieldByName(name.c_str());
}

std::string read_bytes(const Reader& from) {
  const auto bytes = from.as<capnp::Data>().asChars();
  return {bytes.begin(), bytes.end()};
}

Frame build_frame(capnp::StructSchema schema,
                  const std::function<void(capnp::DynamicStruct::Builder)>& fill) {
  capnp::MallocMessageBuilder message{128};
  fill(message.initRoot<capnp::DynamicStruct>(schema));
  Frame frame(capnp::computeSerializedSizeInWords(message));
  kj::ArrayOutputStream stream{kj::arrayPtr(frame.data(), frame.size()).asBytes()};
  capnp::writeMessage(stream, message);
  return frame;
}

void parse_frame(const Frame& frame, capnp::StructSchema schema,
                 const std::function<void(capnp::DynamicStruct::Reader)>& use) {
  try {
    // Each field is read once, so a message that takes more has pointers that overlap.
    const capnp::ReaderOptions options{.traversalLimitInWords = 2 * frame.size(),
                                       .nestingLimit = 16};
    const auto* words = reinterpret_cast<const capnp::word*>(frame.data());
    capnp::FlatArrayMessageReader message{kj::arrayPtr(words, frame.size()), options};
    use(message.getRoot<capnp::DynamicStruct>(schema));
  } catch (const kj::Exception& fault) {
    throw Error{"a message is malformed: " + printable(fault.getDescription().cStr())};
  }
}

}  // namespace heddle::codec
