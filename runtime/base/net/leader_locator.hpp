#pragma once

#include <filesystem>
#include <optional>

#include "runtime/base/net/credentials.hpp"
#include "runtime/base/net/leader_search.hpp"

namespace boost::asio {
class io_context;
}

namespace heddle {

/// Leads the holder of a credential file to its cluster's leader. The file is never changed:
/// managers that it does not list are noted beside the holder's other state.
class LeaderLocator {
 public:
  /// Without a `folder`, or one that can be written, it forgets them with its process.
  LeaderLocator(boost::asio::io_context& io, std::optional<std::filesystem::path> folder)
      : io_{io}, folder_{std::move(folder)} {}

  /// As a `Dialer` does.
  void dial(const Credentials& credentials, std::function<void(std::shared_ptr<Link>)> connected,
            std::function<void(const Error&)> failed);

 private:
  boost::asio::io_context& io_;
  std::optional<std::filesystem::path> folder_;
  std::string fingerprint_;
  std::string address_;
  std::shared_ptr<KnownManagers> known_;
};

/// The managers that a locator with that folder last heard of, or else those of the credentials.
std::vector<std::string> known_managers(const Credentials& credentials,
                                        const std::optional<std::filesystem::path>& folder);

}  // namespace heddle
