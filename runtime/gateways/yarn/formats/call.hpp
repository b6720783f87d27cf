#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <google/protobuf/message_lite.h>
#include <sys/types.h>

#include "runtime/gateways/yarn/formats/exception.hpp"

// What a service of Hadoop's IPC sees of its callers.
namespace heddle::yarn {

using Message = google::protobuf::MessageLite;

namespace protocols {
inline constexpr std::string_view client = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB";
inline constexpr std::string_view master = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB";
inline constexpr std::string_view node = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB";
}  // namespace protocols

/// Throws `Exception`.
template <class Parsed>
Parsed parse(std::string_view bytes, JavaClass otherwise = java::bad_request) {
  Parsed message;
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return message;
  throw Exception{otherwise, "a " + message.GetTypeName() + " cannot be decoded"};
}

struct Caller {
  std::string claimed_user;
  std::optional<uid_t> uid;               ///< Of a process on this machine.
  std::optional<std::string> identifier;  ///< Of the token that it has proved to hold.
};

/// The way back to a caller, who may have gone by the time there is an answer.
struct Answer {
  std::function<void(const Message&)> send;
  std::function<void(const Error&)> refuse;
};

struct Call {
  Caller caller;
  std::string protocol;
  std::string method;
  std::string request;
  Answer answer;

  /// For a method that the service lacks.
  [[noreturn]] void unsupported() const;
  /// Throws unless the caller has shown a token.
  const std::string& identifier() const;
};

class Service {
 public:
  virtual ~Service() = default;

  /// Whether a caller may do without a token, and only claim a name.
  virtual bool takes_claims() const = 0;
  /// Throws `Error` if there can be no such token.
  virtual std::string password_for(const std::string& identifier) const = 0;
  /// Answers now or later, or throws `Error`.
  virtual void serve(const Call& call) = 0;
};

}  // namespace heddle::yarn
