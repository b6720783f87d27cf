#pragma once

#include <memory>

#include "protocol/wire/wire.hpp"
#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/manager/manager.hpp"

namespace heddle::http {

/// A client of the manager in its own process. It shows a token and makes calls as the command line
/// does, so the API has no rules of its own about who may do what.
class Caller {
 public:
  using Answer = std::function<void(wire::Body)>;

  Caller(AsioLoop& loop, Manager& manager, std::string token);
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller();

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
