#pragma once

#include <memory>

#include "protocol/wire/wire.hpp"
#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/manager/manager.hpp"

namespace heddle::http {

/// A client of the manager in its own process. It shows a token and makes calls as the command line
/// does, so the API has no rules of its own about who may do what.
class LocalSession {
 public:
  using Answer = std::function<void(wire::Body)>;

  LocalSession(AsioLoop& loop, Manager& manager, std::string token);
  LocalSession(const LocalSession&) = delete;
  LocalSession& operator=(const LocalSession&) = delete;
  ~LocalSession();

  /// Whether it has this token and can go on. It cannot with a call that was given up, since enough
  /// of those would reach the manager's limit.
  bool speaks_for(const std::string& token) const;
  /// `answer` is called later, unless the caller has gone by then. If the manager hangs up, it gets
  /// a `Failure` with no message.
  void call(wire::Body question, Answer answer);

 private:
  class Pipe;

  std::string token_;
  std::shared_ptr<Pipe> pipe_;
};

}  // namespace heddle::http
