#pragma once

#include "runtime/manager/election/socket.hpp"

struct nghttp2_session;

namespace heddle::etcd {

/// gRPC to one member, one call at a time. It is spent once it has thrown, which it does as its
/// `Socket` does.
class Channel {
 public:
  /// gRPC's status codes, as far as they matter here.
  enum class Code : std::uint8_t {
    ok = 0,
    invalid_argument = 3,
    not_found = 5,
    permission_denied = 7,
    resource_exhausted = 8,
    failed_precondition = 9,
    out_of_range = 11,
    unauthenticated = 16,
  };

  struct Reply {
    std::optional<Code> code;
    std::string complaint;
    std::string message;
  };

  Channel(const Address& member, SSL_CTX* tls, Deadline deadline);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  Reply call(const std::string& method, const std::string& message, const std::string& token,
             Deadline deadline);

 private:
  struct Events;

  void send_what_is_due(Deadline deadline);

  std::string authority_;
  bool uses_tls_;
  Socket socket_;
  std::shared_ptr<nghttp2_session> session_;
  // Of the call that is under way.
  std::string_view unsent_;
  Reply reply_;
  bool has_ended_ = false;
};

}  // namespace heddle::etcd
