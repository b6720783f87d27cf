#include "runtime/client/finder.hpp"

#include <cstdlib>
#include <set>

#include <boost/asio/io_context.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "heddle/client.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/credentials.hpp"
#include "runtime/base/net/dial.hpp"
#include "runtime/base/posix/descriptor.hpp"
#include "runtime/base/posix/files.hpp"
#include "runtime/client/connection.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> path_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<fs::path>{value};
}

std::optional<fs::path> xdg_folder(const char* variable, const char* within_home) {
  if (const auto base = path_in(variable)) return *base / "heddle";
  if (const auto home = path_in("HOME")) return *home / within_home / "heddle";
  return std::nullopt;
}

std::set<fs::path> sorted_entries_of(const fs::path& folder) {
  const auto entries = entries_of(folder);
  return {entries.begin(), entries.end()};
}

std::optional<fs::path> credential_file_in(const fs::path& folder) {
  for (const auto& file : sorted_entries_of(folder)) {
    if (file.extension() == ".cluster" && file.filename() != agent_file_name) return file;
  }
  return std::nullopt;
}

/// The file that the running `heddle up` has, or is about to write.
std::optional<fs::path> file_of_local_cluster(bool written) {
  const auto folder = folder_of_local_cluster();
  if (!folder) return std::nullopt;
  auto candidates = sorted_entries_of(*folder);
  candidates.insert(*folder);
  for (const auto& state : candidates) {
    std::error_code absent;
    auto file = state / admin_file_name;
    if (FolderLock::is_held(state) && fs::exists(file, absent) == written) return file;
  }
  return std::nullopt;
}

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

std::optional<fs::path> folder_of_local_cluster() {
  return xdg_folder("XDG_STATE_HOME", ".local/state");
}

std::optional<fs::path> folder_of_own_credentials() {
  return xdg_folder("XDG_CONFIG_HOME", ".config");
}

bool is_local_cluster_starting() {
  return !file_of_local_cluster(true) && file_of_local_cluster(false);
}

std::optional<fs::path> chosen_login_socket() { return path_in("HEDDLE_LOGIN"); }

std::optional<fs::path> Client::find_cluster() {
  if (auto named = path_in("HEDDLE_CLUSTER")) return named;
  if (const auto own = folder_of_own_credentials()) {
    if (auto file = credential_file_in(*own)) return file;
  }
  if (auto file = credential_file_in("/etc/heddle")) return file;
  return file_of_local_cluster(true);
}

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
