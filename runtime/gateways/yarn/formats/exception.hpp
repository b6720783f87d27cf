#pragma once

#include <cstdint>
#include <string>

#include "heddle/error.hpp"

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

}  // namespace heddle::yarn
