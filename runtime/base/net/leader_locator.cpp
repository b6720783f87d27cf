#include "runtime/base/net/leader_locator.hpp"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/dial.hpp"
#include "runtime/base/net/secret.hpp"
#include "runtime/base/posix/files.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// By address too: a cluster that was restored beside its original has the same certificate.
fs::path note_in(const fs::path& folder, const Credentials& credentials) {
  return folder / ("managers-" + sha256_hex(credentials.fingerprint + ' ' + credentials.address));
}

void note(const fs::path& file, const std::vector<std::string>& managers) try {
  std::error_code told_by_the_write;
  fs::create_directories(file.parent_path(), told_by_the_write);
  write_private_file(file, fmt::format("{}\n", fmt::join(managers, "\n")));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): any manager that answers says it again.
}

SearchEnvironment environment_for(boost::asio::io_context& io, const std::string& fingerprint) {
  const auto dialer_for = [&io, fingerprint](const std::string& address) -> Dialer {
    return std::bind_front(dial, std::ref(io), Credentials{address, fingerprint});
  };
  const auto after = [&io](std::chrono::milliseconds delay, std::function<void()> task) {
    if (delay.count() == 0) return boost::asio::post(io, std::move(task));
    const auto timer = std::make_shared<boost::asio::steady_timer>(io, delay);
    timer->async_wait([timer, task = std::move(task)](boost::system::error_code) { task(); });
  };
  return {dialer_for, after};
}

}  // namespace

std::vector<std::string> known_managers(const Credentials& credentials,
                                        const std::optional<fs::path>& folder) try {
  std::error_code absent;
  if (!folder || !fs::exists(note_in(*folder, credentials), absent)) return credentials.managers;
  return split_list(read_file(note_in(*folder, credentials), limits::credential_file_bytes), '\n');
} catch (const Error&) {
  return credentials.managers;
}

void LeaderLocator::dial(const Credentials& credentials,
                         std::function<void(std::shared_ptr<Link>)> connected,
                         std::function<void(const Error&)> failed) {
  if (credentials.fingerprint.empty())
    return heddle::dial(io_, credentials, std::move(connected), std::move(failed));

  if (fingerprint_ != credentials.fingerprint || address_ != credentials.address) {
    fingerprint_ = credentials.fingerprint;
    address_ = credentials.address;
    known_ = std::make_shared<KnownManagers>(KnownManagers{known_managers(credentials, folder_)});
    if (folder_) known_->on_new_list = std::bind_front(note, note_in(*folder_, credentials));
  }
  auto addresses = credentials.managers;
  addresses.push_back(credentials.address);
  search_for_leader(environment_for(io_, fingerprint_), addresses, known_, std::move(connected),
                    std::move(failed));
}

}  // namespace heddle
