#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "runtime/base/net/link.hpp"

namespace heddle {

/// What one peer has learned of its cluster's managers.
struct KnownManagers {
  std::vector<std::string> managers;  ///< The leader first.
  std::string realm;
  std::int64_t epoch = 0;  ///< The latest that it has seen in that realm.
  std::function<void(const std::vector<std::string>& managers)> on_new_list;
};

/// The network and the clock, real or simulated.
struct SearchEnvironment {
  std::function<Dialer(const std::string& address)> dialer_for;
  std::function<void(std::chrono::milliseconds, std::function<void()>)> after;
};

/// Dials these addresses, the known managers and any that those name, side by side, and hands over
/// the link to the one that leads. That link closes by itself if an elected leader falls silent.
/// It waits out an election, but not a lone manager's absence or a store's lack of quorum.
void search_for_leader(const SearchEnvironment& environment,
                       const std::vector<std::string>& addresses,
                       const std::shared_ptr<KnownManagers>& known,
                       std::function<void(std::shared_ptr<Link>)> connected,
                       std::function<void(const Error&)> failed);

}  // namespace heddle
