#pragma once

#include "protocol/yarn/records.pb.h"
#include "runtime/base/posix/descriptor.hpp"
#include "tests/runtime/gateways/yarn/frames.hpp"

namespace heddle::testing {

/// One connection to a real server. A refusal is thrown as an `Error` of "JavaClass: message".
class Hadoop {
 public:
  /// Claims a name, on a socket that is `uid`'s.
  Hadoop(const std::string& address, const std::string& user, uid_t uid);
  Hadoop(const std::string& address, std::string_view protocol, const pb::Token& token);

  template <class Reply = pb::Nothing>
  Reply call(const std::string& method, const yarn::Message& request = pb::Nothing{}) {
    return yarn::parse<Reply>(exchange(method, request));
  }
  void switch_to(std::string_view protocol) { protocol_ = protocol; }

 private:
  void connect(const std::string& address, uid_t uid, char authentication);
  void greet(const std::string& user) const;
  std::string exchange(const std::string& method, const yarn::Message& request);
  void send(const std::string& bytes) const;
  std::string receive() const;

  std::string protocol_;
  Descriptor socket_;
  int calls_ = 0;
};

}  // namespace heddle::testing
