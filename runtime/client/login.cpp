#include "runtime/client/login.hpp"

#include <boost/asio/io_context.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "protocol/model/text.hpp"
#include "runtime/base/net/credentials.hpp"
#include "runtime/base/net/dial.hpp"
#include "runtime/base/posix/descriptor.hpp"
#include "runtime/client/connection.hpp"
#include "runtime/client/finder.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// Empty if the file is missing or damaged, and so is best replaced.
std::string token_in(const fs::path& file) try {
  return read_credentials(file).token;
} catch (const Error&) {
  return {};
}

wire::LoggedIn log_in(const fs::path& socket, const std::string& token) {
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

}  // namespace

SavedLogin log_in_and_save(const fs::path& socket) {
  const auto folder = folder_of_own_credentials();
  if (!folder)
    throw Error{"neither HOME nor XDG_CONFIG_HOME is set, so there is no place for the file"};
  std::error_code fault;
  if (fs::create_directories(*folder, fault)) fs::permissions(*folder, fs::perms::owner_all, fault);
  if (fault)
    throw Error{fmt::format("cannot make {}: {}", printable(folder->string()), fault.message())};

  // Or many first commands at once would each use up one of the user's tokens.
  const Descriptor turn{::open(folder->c_str(), O_RDONLY | O_CLOEXEC)};
  ::flock(turn.get(), LOCK_EX);
  const auto file = *folder / login_file_name;
  const auto [token, address, fingerprint, managers] = log_in(socket, token_in(file));
  write_credentials(file, {address, fingerprint, token.secret, managers});
  return {file, token.status};
}

}  // namespace heddle
