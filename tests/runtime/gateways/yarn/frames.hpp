#pragma once

#include <string>
#include <vector>

#include "protocol/yarn/ipc.pb.h"
#include "runtime/gateways/yarn/formats/call.hpp"

// A client's side of Hadoop's IPC, written apart from the server's so that each checks the other.
namespace heddle::testing {

namespace pb = yarn::pb;

/// The lines of a file in tests/runtime/gateways/yarn/captured that begin with `mark`, as bytes.
std::vector<std::string> captured(const std::string& file, std::string_view mark = {});

std::string request_frame(int call, std::initializer_list<const yarn::Message*> parts);

struct Response {
  pb::ResponseHeader header;
  std::string body;
};
/// Of a whole frame, with its length.
Response read_response(std::string_view frame);

/// RFC 2831, for the holder of a token.
struct DigestClient {
  std::string identifier;
  std::string password;
  std::string nonce;
  std::string own_nonce = "Cedx+q4rfGBjh2u/0q+vux0eKy+FJ05im9IsvWpa";

  void hear(const pb::Sasl& negotiation);
  pb::Sasl initiate() const;
  /// What a server that knows the password answers.
  std::string proof() const { return "rspauth=" + digest(":/default"); }

 private:
  std::string digest(const std::string& target) const;
};

}  // namespace heddle::testing
