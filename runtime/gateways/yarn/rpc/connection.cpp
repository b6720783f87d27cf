#include "runtime/gateways/yarn/rpc/connection.hpp"

#include <boost/endian/conversion.hpp>
#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "protocol/yarn/ipc.pb.h"
#include "runtime/gateways/yarn/formats/tokens.hpp"

namespace heddle::yarn {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr std::string_view magic = "hrpc";
constexpr std::size_t preamble_bytes = 7;
constexpr std::size_t length_bytes = 4;
constexpr char ipc_version = 9;
constexpr char sasl_follows = '\xdf';
constexpr int protobuf_kind = 2;

constexpr int no_call = -1;
constexpr int context_call = -3;
constexpr int ping_call = -4;
constexpr int sasl_call = -33;

/// Removes the first of a frame's messages, each of which follows its length.
std::string_view take_part(std::string_view& frame) {
  CodedInputStream stream{octets(frame), static_cast<int>(frame.size())};
  std::uint32_t size = 0;
  if (!stream.ReadVarint32(&size) || size > frame.size() - stream.CurrentPosition())
    throw Exception{java::bad_header, "a frame ends in the middle of a message"};
  const auto part = frame.substr(stream.CurrentPosition(), size);
  frame.remove_prefix(stream.CurrentPosition() + size);
  return part;
}

std::string frame_of(std::initializer_list<const Message*> parts) {
  std::string frame(length_bytes, '\0');
  for (const auto* const part : parts) {
    std::array<std::uint8_t, 5> size{};
    frame.append(size.data(),
                 CodedOutputStream::WriteVarint32ToArray(part->ByteSizeLong(), size.data()));
    part->AppendToString(&frame);
  }
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(frame.data()),
                               frame.size() - length_bytes);
  return frame;
}

pb::ResponseHeader response_to(const pb::RequestHeader& request) {
  pb::ResponseHeader header;
  header.set_call(static_cast<std::uint32_t>(request.call()));
  header.set_status(pb::ResponseHeader::SUCCESS);
  header.set_version(ipc_version);
  header.set_client(request.client());
  header.set_retries(request.retries());
  return header;
}

}  // namespace

void Call::unsupported() const {
  throw Exception{java::no_method, fmt::format("Heddle does not support {}", quote(method))};
}

const std::string& Call::identifier() const {
  if (caller.identifier) return *caller.identifier;
  throw Exception{java::no_token, fmt::format("{} needs a token", quote(method))};
}

void Connection::take(std::string_view bytes) {
  if (stage_ == Stage::closed) return;
  input_.append(bytes);
  std::string_view unread{input_};
  try {
    while (stage_ != Stage::closed && step(unread)) {
    }
  } catch (const Exception& fault) {
    pb::RequestHeader nameless;
    nameless.set_call(no_call);
    refuse(nameless, fault);
  }
  if (unread.size() < input_.size()) input_ = std::string{unread};
}

bool Connection::step(std::string_view& input) {
  if (stage_ == Stage::preamble) {
    if (input.size() < preamble_bytes) return false;
    on_preamble(input.substr(0, preamble_bytes));
    input.remove_prefix(preamble_bytes);
    return true;
  }
  if (input.size() < length_bytes) return false;
  const std::size_t size = boost::endian::load_big_u32(octets(input));
  if (size > frame_limit()) {
    throw Exception{java::bad_header, fmt::format("a frame of {} bytes is past the limit of {}",
                                                  size, frame_limit())};
  }
  if (input.size() < length_bytes + size) return false;
  on_frame(input.substr(length_bytes, size));
  input.remove_prefix(length_bytes + size);
  return true;
}

void Connection::on_preamble(std::string_view preamble) {
  if (!preamble.starts_with(magic) || preamble[magic.size()] != ipc_version) {
    throw Exception{java::bad_version, "this port speaks version 9 of Hadoop's IPC, and no other"};
  }
  stage_ = preamble.back() == sasl_follows ? Stage::sasl : Stage::context;
}

std::size_t Connection::frame_limit() const {
  if (stage_ != Stage::calls) return limits::yarn_greeting_bytes;
  return caller_.identifier ? limits::yarn_frame_bytes : limits::yarn_client_frame_bytes;
}

void Connection::on_frame(std::string_view frame) {
  const auto header = parse<pb::RequestHeader>(take_part(frame), java::bad_header);
  if (header.client().size() > limits::name_bytes)
    throw Exception{java::bad_header, "the client's id is too long"};
  try {
    handle(header, frame);
  } catch (const Error& fault) {
    refuse(header, fault);
  }
}

void Connection::handle(const pb::RequestHeader& header, std::string_view rest) {
  if (stage_ == Stage::sasl && header.call() == sasl_call) {
    on_sasl(header, parse<pb::Sasl>(take_part(rest)));
  } else if (stage_ == Stage::context && header.call() == context_call) {
    if (!caller_.identifier && !service_.takes_claims())
      throw Exception{java::no_token, "this port needs a token"};
    caller_.claimed_user = parse<pb::ConnectionContext>(take_part(rest)).user().name();
    stage_ = Stage::calls;
  } else if (stage_ == Stage::calls && header.call() >= 0 && header.kind() == protobuf_kind) {
    on_call(header, rest);
  } else if (header.call() != ping_call) {
    throw Exception{java::bad_header, fmt::format("call {} is out of place", header.call())};
  }
}

void Connection::on_sasl(const pb::RequestHeader& header, const pb::Sasl& request) {
  pb::Sasl reply;
  if (request.state() == pb::Sasl::NEGOTIATE && !digest_) {
    reply.set_state(pb::Sasl::NEGOTIATE);
    auto& token = *reply.add_offers();
    token.set_method("TOKEN");
    token.set_mechanism(Digest::mechanism);
    token.set_protocol("");
    token.set_server(Digest::realm);
    token.set_challenge(
        digest_.emplace(std::bind_front(&Service::password_for, &service_)).challenge());
    if (service_.takes_claims()) {
      auto& claim = *reply.add_offers();
      claim.set_method("SIMPLE");
      claim.set_mechanism("");
    }
    return send(header, reply);
  }
  if (request.state() != pb::Sasl::INITIATE || request.offers_size() != 1 || !digest_)
    throw Exception{java::no_token, "a step of SASL is out of place"};
  if (request.offers(0).method() != "SIMPLE") {
    auto [identifier, proof] = digest_->verify(request.token());
    caller_.identifier = std::move(identifier);
    reply.set_state(pb::Sasl::SUCCESS);
    reply.set_token(proof);
    send(header, reply);
  }
  digest_.reset();
  stage_ = Stage::context;
}

void Connection::on_call(const pb::RequestHeader& header, std::string_view rest) {
  if (calls_in_flight_ >= limits::calls_in_flight) {
    throw Exception{java::bad_header,
                    fmt::format("more than {} calls are waiting", limits::calls_in_flight)};
  }
  const auto method = parse<pb::Method>(take_part(rest));
  const Call call{caller_, method.protocol(), method.name(), std::string{take_part(rest)},
                  answer_to(header)};
  try {
    service_.serve(call);
  } catch (const Error& fault) {
    call.answer.refuse(fault);
  }
}

Answer Connection::answer_to(const pb::RequestHeader& header) {
  ++calls_in_flight_;
  const auto by = [&](auto how) {
    return [connection = weak_from_this(), header, how](const auto& content) {
      if (const auto self = connection.lock()) {
        --self->calls_in_flight_;
        std::invoke(how, *self, header, content);
      }
    };
  };
  return {by(&Connection::send), by(&Connection::refuse)};
}

void Connection::send(const pb::RequestHeader& header, const Message& body) {
  if (stage_ == Stage::closed) return;
  const auto response = response_to(header);
  outlet_(frame_of({&response, &body}), false);
}

void Connection::refuse(const pb::RequestHeader& header, const Error& error) {
  if (stage_ == Stage::closed) return;
  const auto java_class = Exception::class_of(error);
  const bool last = java_class.is_fatal() || stage_ != Stage::calls;
  auto response = response_to(header);
  response.set_status(last ? pb::ResponseHeader::FATAL : pb::ResponseHeader::ERROR);
  response.set_exception(java_class.name);
  response.set_message(error.what());
  response.set_detail(java_class.detail);
  if (last) stage_ = Stage::closed;
  outlet_(frame_of({&response}), last);
}

}  // namespace heddle::yarn
