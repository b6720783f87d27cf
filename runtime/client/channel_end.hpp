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
  /// `on_outage` may throw `Error`, to end the call that waits.
  ChannelEnd(std::filesystem::path cluster, std::stop_token stop,
             Connection::OnOutage on_outage = {})
      : cluster_{std::move(cluster)}, stop_{std::move(stop)}, on_outage_{std::move(on_outage)} {}

  /// The answer may be empty. A refusal is the end of the channel.
  channel::Answer call(channel::Call call);
  /// Repeats it until it is done, or the channel has ended.
  channel::Answer insist(const channel::Call& call);
  /// Hands over a process's output until it ends, or `deliver` returns false.
  std::optional<Outcome> listen(const AttemptKey& key, std::uint64_t guest,
                                const std::function<bool(Stream, std::string_view)>& deliver);

 private:
  Connection& connection();
  void note_outage(std::string_view why, std::uint32_t tries) const;

  std::filesystem::path cluster_;
  std::stop_token stop_;
  Connection::OnOutage on_outage_;
  std::optional<Connection> connection_;
};

}  // namespace heddle
