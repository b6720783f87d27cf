#include "runtime/client/login.hpp"

#include <boost/asio/io_context.hpp>

#include "runtime/client/connection.hpp"
#include "runtime/net/dial.hpp"

namespace heddle {

wire::LoggedIn log_in(const std::filesystem::path& socket, const std::string& token) {
  boost::asio::io_context io{1};
  std::optional<Frame> answer;
  Error failure{"the manager has not answered", Error::Kind::unreachable};
  std::shared_ptr<Link> link;
  const auto ask = [&](std::shared_ptr<Link> made) {
    link = std::move(made);
    link->start({.on_frame =
                     [&](const Frame& frame) {
                       answer = frame;
                       link->close();
                     },
                 .on_closed = [](const std::string&) {}},
                limits::credential_file_bytes);
    link->send(wire::encode({1, wire::Hello{.token = token, .login = true}}));
  };
  dial(io, {.address = "unix:" + socket.string()}, ask,
       [&](const Error& error) { failure = error; });
  io.run_for(limits::answer_time);
  if (link) link->close();
  if (!answer) throw Error{failure};
  return Connection::unwrap<wire::LoggedIn>(wire::decode(*answer).body);
}

}  // namespace heddle
