#include "tests/runtime/gateways/yarn/frames.hpp"

#include <array>
#include <fstream>

#include <boost/algorithm/hex.hpp>
#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <openssl/evp.h>

#include "runtime/gateways/yarn/formats/tokens.hpp"
#include "tests/support/files.hpp"

namespace heddle::testing {
namespace {

namespace io = google::protobuf::io;

std::string md5(const std::string& text) {
  std::array<unsigned char, 16> sum{};
  EVP_Digest(text.data(), text.size(), sum.data(), nullptr, EVP_md5(), nullptr);
  return {sum.begin(), sum.end()};
}

std::string md5_hex(const std::string& text) { return boost::algorithm::hex_lower(md5(text)); }

}  // namespace

std::vector<std::string> captured(const std::string& file, std::string_view mark) {
  std::ifstream stream{source_folder() / "tests/runtime/gateways/yarn/captured" / file};
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(mark) && !line.starts_with('#'))
      lines.push_back(boost::algorithm::unhex(line.substr(mark.size())));
  }
  return lines;
}

std::string request_frame(int call, std::initializer_list<const yarn::Message*> parts) {
  pb::RequestHeader header;
  header.set_kind(2);
  header.set_call(call);
  std::string body;
  {
    io::StringOutputStream sink{&body};
    io::CodedOutputStream stream{&sink};
    const auto put = [&](const yarn::Message* part) {
      stream.WriteVarint32(part->ByteSizeLong());
      part->SerializeToCodedStream(&stream);
    };
    put(&header);
    std::ranges::for_each(parts, put);
  }
  return boost::algorithm::unhex(fmt::format("{:08x}", body.size())) + body;
}

Response read_response(std::string_view frame) {
  io::CodedInputStream stream{reinterpret_cast<const std::uint8_t*>(frame.data()),
                              static_cast<int>(frame.size())};
  stream.Skip(4);
  const auto next = [&] {
    std::string part;
    if (int size = 0; stream.ReadVarintSizeAsInt(&size)) stream.ReadString(&part, size);
    return part;
  };
  return {yarn::parse<pb::ResponseHeader>(next()), next()};
}

void DigestClient::hear(const pb::Sasl& negotiation) {
  const auto& challenge = negotiation.offers(0).challenge();
  const auto start = challenge.find('"', challenge.find("nonce=")) + 1;
  nonce = challenge.substr(start, challenge.find('"', start) - start);
}

std::string DigestClient::digest(const std::string& target) const {
  const auto secret = md5(yarn::to_base64(identifier) + ":default:" + yarn::to_base64(password));
  return md5_hex(fmt::format("{}:{}:00000001:{}:auth:{}",
                             md5_hex(fmt::format("{}:{}:{}", secret, nonce, own_nonce)), nonce,
                             own_nonce, md5_hex(target)));
}

pb::Sasl DigestClient::initiate() const {
  pb::Sasl step;
  step.set_state(pb::Sasl::INITIATE);
  step.add_offers()->set_method("TOKEN");
  step.set_token(
      fmt::format(R"(charset=utf-8,username="{}",realm="default",nonce="{}",nc=00000001,)"
                  R"(cnonce="{}",digest-uri="/default",maxbuf=65536,response={},qop=auth)",
                  yarn::to_base64(identifier), nonce, own_nonce, digest("AUTHENTICATE:/default")));
  return step;
}

}  // namespace heddle::testing
