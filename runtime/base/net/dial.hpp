#pragma once

#include <functional>
#include <memory>

#include "heddle/error.hpp"
#include "runtime/base/net/credentials.hpp"
#include "runtime/base/net/link.hpp"

namespace boost::asio {
class io_context;
}

namespace heddle {

/// Makes one attempt to connect, and calls one of the two functions from the loop, within
/// `limits::handshake_time`. A failure is `unreachable`, but a wrong certificate is `refused`.
void dial(boost::asio::io_context& io, const Credentials& credentials,
          std::function<void(std::shared_ptr<Link>)> connected,
          std::function<void(const Error&)> failed);

}  // namespace heddle
