#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <google/protobuf/message_lite.h>
#include <sys/types.h>

#include "heddle/error.hpp"

// What a service of Hadoop's IPC sees of its callers.
namespace heddle::yarn {

/// A client builds the Java class that an error names, so the class decides what it does next.
struct JavaClass {
  const char* name;
  std::int32_t detail = 1;

  /// Whether the connection ends with it.
  constexpr bool is_fatal() const { return detail >= 10; }
};

namespace java {

inline constexpr JavaClass refused{"org.apache.hadoop.yarn.exceptions.YarnException"};
inline constexpr JavaClass no_application{
    "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException"};
inline constexpr JavaClass no_attempt{
    "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException"};
inline constexpr JavaClass no_container{
    "org.apache.hadoop.yarn.exceptions.ContainerNotFoundException"};
inline constexpr JavaClass not_registered{
    "org.apache.hadoop.yarn.exceptions.ApplicationMasterNotRegisteredException"};
inline constexpr JavaClass out_of_turn{
    "org.apache.hadoop.yarn.exceptions.InvalidApplicationMasterRequestException"};
inline constexpr JavaClass impossible_ask{
    "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException"};
inline constexpr JavaClass no_service{
    "org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException"};
inline constexpr JavaClass try_again{"org.apache.hadoop.ipc.RetriableException"};
inline constexpr JavaClass no_method{"org.apache.hadoop.ipc.RpcNoSuchMethodException", 2};
inline constexpr JavaClass no_protocol{"org.apache.hadoop.ipc.RpcNoSuchProtocolException", 3};

inline constexpr JavaClass bad_header{"org.apache.hadoop.ipc.RpcServerException", 12};
inline constexpr JavaClass bad_request{"org.apache.hadoop.ipc.RpcServerException", 13};
inline constexpr JavaClass bad_version{"org.apache.hadoop.ipc.RPC$VersionMismatch", 14};
inline constexpr JavaClass bad_token{"org.apache.hadoop.security.token.SecretManager$InvalidToken",
                                     15};
inline constexpr JavaClass no_token{"org.apache.hadoop.security.AccessControlException", 15};

}  // namespace java

/// Any other `Error` reaches a client as `java::refused`.
class Exception : public Error {
 public:
  Exception(JavaClass java_class, const std::string& message)
      : Error{message}, java_class_{java_class} {}

  static JavaClass class_of(const Error& error) {
    const auto* const known = dynamic_cast<const Exception*>(&error);
    return known == nullptr ? java::refused : known->java_class_;
  }

 private:
  JavaClass java_class_;
};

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
