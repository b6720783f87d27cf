#include "runtime/gateways/http/local_session.hpp"

#include <boost/asio/post.hpp>

namespace heddle::http {

/// The manager's end is a `Link`.
class LocalSession::Pipe final : public Link, public std::enable_shared_from_this<Pipe> {
 public:
  explicit Pipe(boost::asio::io_context& io) : io_{io} {}

  bool is_open() const { return handlers_.on_frame != nullptr; }
  bool is_idle() const { return awaited_.empty(); }

  void say(const wire::Envelope& message) const {
    if (const auto deliver = handlers_.on_frame) deliver(wire::encode(message));
  }

  void ask(wire::Body question, Answer answer) {
    awaited_[++last_call_] = std::move(answer);
    if (is_open()) return say({last_call_, std::move(question)});
    close();
  }

  void hang_up() {
    awaited_.clear();
    soon([this] {
      if (is_open()) std::exchange(handlers_, {}).on_closed("its HTTP connection has closed");
    });
  }

  void start(Handlers handlers, std::size_t) override { handlers_ = std::move(handlers); }
  void set_frame_limit(std::size_t) override {}
  std::size_t backlog_bytes() const override { return 0; }

  void send(Frame frame) override {
    soon([this, message = wire::decode(frame)]() mutable {
      if (message.call == 0) {
        last_word_ = std::move(message.body);
      } else if (const auto call = awaited_.extract(message.call)) {
        call.mapped()(std::move(message.body));
      }
    });
  }

  void close() override {
    handlers_ = {};
    soon([this] {
      while (!awaited_.empty()) awaited_.extract(awaited_.begin()).mapped()(last_word_);
    });
  }

 private:
  void soon(auto task) {
    boost::asio::post(io_,
                      [alive = shared_from_this(), task = std::move(task)]() mutable { task(); });
  }

  boost::asio::io_context& io_;
  Handlers handlers_;
  std::map<std::uint64_t, Answer> awaited_;
  std::uint64_t last_call_ = 0;
  wire::Body last_word_ = wire::Failure{};
};

LocalSession::LocalSession(AsioLoop& loop, Manager& manager, std::string token)
    : token_{std::move(token)}, pipe_{std::make_shared<Pipe>(loop.io())} {
  manager.accept(pipe_);
  pipe_->say({.body = wire::Hello{.token = token_}});
}

// NOLINTNEXTLINE(bugprone-exception-escape): only for lack of memory.
LocalSession::~LocalSession() { pipe_->hang_up(); }

bool LocalSession::speaks_for(const std::string& token) const {
  return token == token_ && pipe_->is_open() && pipe_->is_idle();
}

void LocalSession::call(wire::Body question, Answer answer) {
  pipe_->ask(std::move(question), std::move(answer));
}

}  // namespace heddle::http
