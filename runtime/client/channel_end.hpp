#pragma once

#include <filesystem>
#include <stop_token>

#include "heddle/client.hpp"
#include "runtime/client/connection.hpp"

namespace heddle {

/// A client's end of channels, for one thread. It has a connection of its own, which it makes when
/// it first needs one. Calls wait out any outage until they are told to stop, and throw `Error`.
class ChannelEnd {
 public:
  explicit ChannelEnd(std::filesystem::path cluster, std::stop_token stop = {})
      : cluster_{std::move(cluster)}, stop_{std::move(stop)} {}

  /// The answer may be empty. A refusal is the end of the channel.
  channel::Answer call(channel::Call call);
  /// Repeats it until it is done, or the channel has ended.
  channel::Answer insist(const channel::Call& call);
  /// Hands over a process's output until it ends, or `deliver` returns false.
  std::optional<Outcome> listen(const AttemptKey& key, std::uint64_t guest,
                                const std::function<bool(Stream, std::string_view)>& deliver);

 private:
  Connection& connection();

  std::filesystem::path cluster_;
  std::stop_token stop_;
  std::optional<Connection> connection_;
};

}  // namespace heddle
