#include "runtime/client/channel_end.hpp"

#include <thread>

#include "runtime/client/transport.hpp"

namespace heddle {
namespace {

constexpr std::chrono::milliseconds pause_in_outage{200};

}  // namespace

Connection& ChannelEnd::connection() {
  for (std::uint32_t tries = 1; !connection_; ++tries) {
    try {
      connection_.emplace(make_socket_transport(cluster_))
          .on_outage(std::bind_front(&ChannelEnd::note_outage, this));
    } catch (const Error& fault) {
      if (fault.kind() != Error::Kind::unreachable) throw;
      note_outage(fault.what(), tries);
      std::this_thread::sleep_for(pause_in_outage);
    }
  }
  return *connection_;
}

void ChannelEnd::note_outage(std::string_view why, std::uint32_t tries) const {
  if (stop_.stop_requested()) throw Error{std::string{why}, Error::Kind::unreachable};
  if (on_outage_) on_outage_(why, tries);
}

channel::Answer ChannelEnd::call(channel::Call call) {
  auto answer = connection().ask(std::move(call), std::nullopt);
  if (const auto* failure = std::get_if<wire::Failure>(&answer))
    return channel::refusal(failure->message);
  return Connection::unwrap<channel::Answer>(std::move(answer));
}

channel::Answer ChannelEnd::insist(const channel::Call& call) {
  for (;;) {
    auto answer = this->call(call);
    if (answer.done || answer.end || stop_.stop_requested()) return answer;
  }
}

std::optional<Outcome> ChannelEnd::listen(
    const AttemptKey& key, std::uint64_t guest,
    const std::function<bool(Stream, std::string_view)>& deliver) {
  for (OutputOffsets from; !stop_.stop_requested();) {
    auto answer = call({key, guest, channel::Listen{from}});
    from.out += answer.out.size();
    from.err += answer.err.size();
    if (!deliver(Stream::out, answer.out) || !deliver(Stream::err, answer.err)) break;
    if (answer.end) return std::move(answer.end);
  }
  return std::nullopt;
}

}  // namespace heddle
