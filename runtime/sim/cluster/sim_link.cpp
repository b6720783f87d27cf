#include "runtime/sim/cluster/sim_link.hpp"

#include <deque>
#include <span>

#include "protocol/model/limits.hpp"

namespace heddle {

class SimLink::End final : public Link, public std::enable_shared_from_this<End> {
 public:
  End(Loop& loop, std::shared_ptr<const Loop::Clock::duration> delay, Tap tap)
      : loop_{loop}, delay_{std::move(delay)}, tap_{std::move(tap)} {}

  void start(Handlers handlers, std::size_t frame_limit) override {
    handlers_ = std::move(handlers);
    frame_limit_ = frame_limit;
    self_ = shared_from_this();
    deliver_soon();
  }
  void set_frame_limit(std::size_t bytes) override { frame_limit_ = bytes; }
  std::size_t backlog_bytes() const override { return 0; }

  void send(Frame frame) override {
    const auto peer = peer_.lock();
    if (!peer) return;
    peer->inbox_.push_back({loop_.now() + *delay_, std::move(frame)});
    peer->deliver_soon();
  }

  void close() override {
    const auto alive = std::exchange(self_, {});
    if (const auto peer = std::exchange(peer_, {}).lock()) {
      peer->peer_.reset();
      peer->deliver_soon();
    }
    delivery_ = {};
    dead_peer_ = {};
    handlers_ = {};
  }

  void join(const std::shared_ptr<End>& peer) { peer_ = peer; }

  void set_cut(bool cut) {
    cut_ = cut;
    delivery_ = {};
    dead_peer_ = {};
    if (!cut) return deliver_soon();
    dead_peer_ = loop_.after(limits::dead_peer_time, [this] { fail("Connection timed out"); });
  }

 private:
  struct Delivery {
    Loop::Clock::time_point due;
    Frame frame;
  };

  void deliver_soon() {
    if (!self_ || cut_ || delivery_.is_pending()) return;
    if (inbox_.empty() && !peer_.expired()) return;
    const auto due = inbox_.empty() ? loop_.now() : std::max(loop_.now(), inbox_.front().due);
    delivery_ = loop_.after(due - loop_.now(), [this] { deliver(); });
  }

  void deliver() {
    if (inbox_.empty()) return fail("the peer has closed the connection");
    const auto alive = self_;
    const auto frame = std::move(inbox_.front().frame);
    inbox_.pop_front();
    if (std::span{frame}.size_bytes() > frame_limit_) return fail("a frame is too large");
    if (tap_) tap_(frame);
    Handlers{handlers_}.on_frame(frame);  // A copy, since it may close the link.
    deliver_soon();
  }

  void fail(const std::string& why) {
    const auto alive = self_;
    const auto on_closed = std::move(handlers_.on_closed);
    close();
    if (on_closed) on_closed(why);
  }

  Loop& loop_;
  std::shared_ptr<const Loop::Clock::duration> delay_;
  Tap tap_;
  std::weak_ptr<End> peer_;
  std::shared_ptr<End> self_;  ///< From `start` until it closes.
  Handlers handlers_;
  std::size_t frame_limit_ = 0;
  std::deque<Delivery> inbox_;
  bool cut_ = false;
  Loop::Timer delivery_;
  Loop::Timer dead_peer_;
};

std::pair<std::shared_ptr<Link>, std::shared_ptr<Link>> SimLink::connect() {
  const auto near = std::make_shared<End>(loop_, delay_, nullptr);
  const auto far = std::make_shared<End>(loop_, delay_, tap_);
  near->join(far);
  far->join(near);
  std::erase_if(ends_, [](const auto& end) { return end.expired(); });
  ends_.insert(ends_.end(), {near, far});
  return {near, far};
}

void SimLink::set_cut(bool cut) {
  if (std::exchange(cut_, cut) == cut) return;
  for (const auto& each : ends_) {
    if (const auto end = each.lock()) end->set_cut(cut);
  }
}

}  // namespace heddle
