#include "protocol/wire/codec.hpp"

#include <algorithm>
#include <cctype>

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <fmt/core.h>
#include <kj/io.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/process_text.hpp"
#include "protocol/model/text.hpp"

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

void write(FieldSlot slot, const std::vector<Shard>& shards) {
  if (shards.empty()) return;
  const auto argument = slot.type().asList().getStructElementType().getFieldByName("argument");
  ElementSlot element{slot.init_list(shards.size()), 0};
  for (const auto& shard : shards) {
    refuse_nul(shard.argument);
    auto text = shard.argument;
    for (const auto& host : shard.hosts) {
      refuse_nul(host);
      text.append(1, '\0').append(host);
    }
    write(FieldSlot{element.init_struct(), argument}, text);
    ++element.index;
  }
}

void read(const Reader& from, std::vector<Shard>& shards) {
  const auto list = from.as<capnp::DynamicList>();
  const auto schema = list.getSchema().getStructElementType();
  const auto argument = schema.getFieldByName("argument");
  const auto listed_hosts = schema.getFieldByName("hosts");
  std::size_t hosts = 0;
  for (const auto item : list) {
    const auto entry = item.as<capnp::DynamicStruct>();
    const auto text = read_bytes(entry.get(argument));
    hosts += static_cast<std::size_t>(std::ranges::count(text, '\0'));
    if (hosts > limits::hosts_in_shards) {
      throw Error{fmt::format("a job's shards may name at most {} hosts together",
                              limits::hosts_in_shards)};
    }
    auto end = text.find('\0');
    auto& shard = shards.emplace_back(Shard{text.substr(0, end)});
    while (end != std::string::npos) {
      const auto start = end + 1;
      end = text.find('\0', start);
      shard.hosts.push_back(text.substr(start, end - start));
    }
    read(entry.get(listed_hosts), shard.hosts);  // As earlier stores and clients have them.
  }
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
