#include "runtime/agent/keeper/stdio_stream.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/format.h>
#include <pty.h>
#include <sys/ioctl.h>

#include "protocol/model/limits.hpp"
#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

Descriptor duplicate(const Descriptor& original) {
  Descriptor copy{::fcntl(original.get(), F_DUPFD_CLOEXEC, 0)};
  if (!copy) out_of_processes();
  return copy;
}

Descriptor never_blocking(Descriptor descriptor) {
  ::fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
  return descriptor;
}

winsize size_of(Window window) { return {.ws_row = window.rows, .ws_col = window.columns}; }

}  // namespace

StdioStream::StdioStream(Input input, Window window, Streams& streams)
    : is_terminal_{input == Input::terminal} {
  if (is_terminal_) {
    open_terminal(window, streams);
    return;
  }
  auto pipe = make_pipe();
  streams.in = std::move(pipe.out);
  inlet_ = never_blocking(std::move(pipe.in));
  for (auto* outlet = outlets_.data(); auto* stream : {&streams.out, &streams.err}) {
    if (*stream) continue;
    pipe = make_pipe();
    *stream = std::move(pipe.in);
    outlet++->source = never_blocking(std::move(pipe.out));
  }
}

void StdioStream::open_terminal(Window window, Streams& streams) {
  const auto size = size_of(window);
  int ours = -1;
  int theirs = -1;
  if (::openpty(&ours, &theirs, nullptr, nullptr, &size) != 0) {
    throw Error{fmt::format("the node cannot make a terminal ({})", system_message())};
  }
  const Descriptor near_end{ours};
  const Descriptor far_end{theirs};
  terminal_ = never_blocking(duplicate(near_end));
  inlet_ = duplicate(terminal_);
  outlets_.front().source = duplicate(terminal_);
  for (auto* stream : {&streams.in, &streams.out, &streams.err}) *stream = duplicate(far_end);
}

void StdioStream::await(std::uint64_t ticket, channel::Feed feed) {
  if (feed.window && is_terminal_) {
    const auto size = size_of(*feed.window);
    ::ioctl(terminal_.get(), TIOCSWINSZ, &size);
  }
  feed_.emplace(ticket, std::move(feed));
}

void StdioStream::await(std::uint64_t ticket, const channel::Listen& listen) {
  outlets_[0].drop_before(listen.from.out);
  outlets_[1].drop_before(listen.from.err);
  listener_ = ticket;
}

void StdioStream::pump(const Respond& respond) {
  if (feed_ && write(feed_->second)) {
    respond(feed_->first, {.done = true, .taken = taken_, .deaf = !inlet_});
    feed_.reset();
  }
  for (auto& outlet : outlets_) outlet.fill(has_exited());

  const auto& [out, err] = outlets_;
  if (!listener_ || (out.bytes.empty() && err.bytes.empty() && !is_drained())) return;
  told_ = is_drained();
  sent_ = out.dropped + out.bytes.size();
  respond(
      *listener_,
      {.done = true, .out = out.bytes, .err = err.bytes, .end = told_ ? outcome_ : std::nullopt});
  listener_.reset();
}

bool StdioStream::write(const channel::Feed& feed) {
  if (has_exited() || feed.at > taken_) inlet_ = {};
  while (inlet_ && taken_ - feed.at < feed.bytes.size()) {
    const auto rest = std::string_view{feed.bytes}.substr(taken_ - feed.at);
    if (const auto written = ::write(inlet_.get(), rest.data(), rest.size()); written > 0) {
      taken_ += written;
    } else if (errno == EAGAIN && (!is_terminal_ || outlets_.front().source)) {
      return false;
    } else {
      inlet_ = {};
    }
  }
  if (feed.ends && inlet_) end_input();
  return true;
}

// A terminal's input has no end, so this types Ctrl-D, as often as the client says so.
void StdioStream::end_input() {
  if (!is_terminal_) {
    inlet_ = {};
  } else if (termios modes{}; ::tcgetattr(terminal_.get(), &modes) == 0) {
    std::ignore = ::write(inlet_.get(), &modes.c_cc[VEOF], 1);
  }
}

void StdioStream::add_events(std::vector<pollfd>& events) const {
  if (feed_) events.push_back({inlet_.get(), POLLOUT});
  for (const auto& outlet : outlets_) {
    if (outlet.source && outlet.has_room()) events.push_back({outlet.source.get(), POLLIN});
  }
}

std::string StdioStream::unread() const {
  const auto& out = outlets_.front();
  return out.bytes.substr(sent_ - std::min(sent_, out.dropped));
}

bool StdioStream::is_drained() const {
  return has_exited() && std::ranges::all_of(outlets_, [](const Outlet& outlet) {
           return !outlet.source && outlet.bytes.empty();
         });
}

bool StdioStream::Outlet::has_room() const { return bytes.size() < limits::output_chunk_bytes; }

// Once the process has gone, what is left in its pipe or terminal is little, and all of it is
// taken.
void StdioStream::Outlet::fill(bool last_time) {
  std::array<char, 64 * limits::kib> buffer;
  while (source && (has_room() || last_time)) {
    const auto size = ::read(source.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EAGAIN && !last_time) return;
    if (size > 0) bytes.append(buffer.data(), size);
    if (size <= 0 || bytes.size() > limits::output_backlog_bytes) source = {};
  }
}

void StdioStream::Outlet::drop_before(std::uint64_t offset) {
  const auto count = std::min<std::uint64_t>(offset - std::min(offset, dropped), bytes.size());
  bytes.erase(0, count);
  dropped += count;
}

}  // namespace heddle::keeper
