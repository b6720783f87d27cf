#pragma once

#include <chrono>

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include "runtime/base/net/etcd_target.hpp"

namespace heddle::etcd {

using Deadline = std::chrono::system_clock::time_point;

/// Throws `Error` if one of the target's files cannot be used.
std::shared_ptr<grpc::ChannelCredentials> credentials_for(const Target& target);

/// gRPC to one member, one call at a time.
class Channel {
 public:
  struct Reply {
    grpc::StatusCode code = grpc::OK;
    std::string complaint;
    std::string message;
  };

  Channel(const Address& member, const std::shared_ptr<grpc::ChannelCredentials>& credentials);

  /// If etcd gives no answer, throws `Error` with the bare cause. That is `unreachable` unless
  /// trying again could not help.
  Reply call(const std::string& method, const std::string& message, const std::string& token,
             Deadline deadline);

 private:
  grpc::GenericStub stub_;
  grpc::CompletionQueue completions_;
};

}  // namespace heddle::etcd
