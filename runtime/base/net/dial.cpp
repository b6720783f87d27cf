#include "runtime/base/net/dial.hpp"

#include <array>
#include <future>
#include <optional>
#include <thread>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fcntl.h>
#include <fmt/core.h>

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/socket.hpp"
#include "runtime/base/net/stream.hpp"

namespace heddle {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using Status = NetStream::Step::Status;

constexpr std::chrono::milliseconds full_queue_pause{10};

class Dial : public std::enable_shared_from_this<Dial> {
 public:
  using Stage = void (Dial::*)();

  Dial(asio::io_context& io, Credentials credentials,
       std::function<void(std::shared_ptr<Link>)> connected,
       std::function<void(const Error&)> failed)
      : io_{io},
        credentials_{std::move(credentials)},
        connected_{std::move(connected)},
        failed_{std::move(failed)},
        timer_{io} {}

  /// Runs a stage. One that throws has spent its endpoint.
  void run(Stage stage) {
    try {
      (this->*stage)();
    } catch (const std::runtime_error& cause) {
      if (endpoints_.size() > 1) {
        endpoints_.erase(endpoints_.begin());
        run(&Dial::connect);
        return;
      }
      answer(Error{fmt::format("cannot reach the manager at {} ({}); check that it is running",
                               printable(credentials_.address), cause.what()),
                   Error::Kind::unreachable});
    }
  }

  void begin() {
    address_ = parse_address(credentials_.address);
    if (needs_look_up(address_)) {
      look_up();
      return;
    }
    endpoints_ = resolve(address_);
    connect();
  }

 private:
  /// A look-up cannot be interrupted, so its thread must not hold up the loop as Asio's would.
  /// It tells of its end by closing a pipe.
  void look_up() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Error{system_message()};
    Descriptor running{ends[1]};
    stream_.emplace(io_, Descriptor{ends[0]});
    std::packaged_task task{[address = address_] { return resolve(address); }};
    found_ = task.get_future();
    std::thread{[task = std::move(task), running = std::move(running)]() mutable {
      task();
    }}.detach();
    at(deadline_, &Dial::time_out);
    when_ready(Status::needs_input, &Dial::looked_up);
  }

  void looked_up() {
    endpoints_ = found_.get();
    connect();
  }

  void connect() {
    abandon_waits();
    const auto& endpoint = endpoints_.front();
    stream_.emplace(io_, open_socket(endpoint));
    const auto now = Clock::now();
    if (::connect(stream_->socket(), endpoint.get(), endpoint.size) == 0 || errno == EINPROGRESS) {
      // An address that stays silent must leave time for the others.
      at(now + (deadline_ - now) / std::ssize(endpoints_), &Dial::time_out);
      when_ready(Status::needs_room, &Dial::secure);
    } else if (errno == EAGAIN && now < deadline_) {
      at(now + full_queue_pause, &Dial::connect);
    } else {
      throw Error{system_message()};
    }
  }

  void secure() {
    const int fault = pending_error(stream_->socket());
    if (fault != 0) throw Error{system_message(fault)};
    if (!address_.is_unix()) {
      tune_tcp(stream_->socket());
      limit_time_unacknowledged(stream_->socket());
      stream_->use_tls(tls::client_session(stream_->socket()));
    }
    shake_hands();
  }

  void shake_hands() {
    const auto step = stream_->handshake();
    if (step.status == Status::ended) throw Error{step.why};
    if (step.status != Status::done) {
      when_ready(step.status, &Dial::shake_hands);
    } else if (address_.is_unix() || is_the_manager()) {
      answer(make_link(std::move(*stream_)));
    } else {
      answer(Error{
          fmt::format("the certificate at {} is not the one that the credential file names; get a "
                      "new file from the manager, or check the address",
                      printable(credentials_.address))});
    }
  }

  bool is_the_manager() const {
    return !credentials_.fingerprint.empty() &&
           tls::peer_fingerprint(stream_->session()) == credentials_.fingerprint;
  }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is a stage like the others.
  void time_out() { throw Error{"no answer within " + format_duration(limits::handshake_time)}; }

  // The answers are posted, so that what a caller's function throws is not taken for a stage's.
  void answer(std::shared_ptr<Link> link) {
    abandon_waits();
    asio::post(io_, [call = std::move(connected_), link = std::move(link)] { call(link); });
  }

  void answer(const Error& fault) {
    abandon_waits();
    asio::post(io_, [call = std::move(failed_), fault] { call(fault); });
  }

  std::function<void()> unless_abandoned(Stage stage) {
    return [self = shared_from_this(), round = round_, stage] {
      if (self->round_ == round) self->run(stage);
    };
  }

  void when_ready(Status need, Stage stage) { stream_->when_ready(need, unless_abandoned(stage)); }

  void at(Clock::time_point time, Stage stage) {
    timer_.expires_at(time);
    timer_.async_wait([next = unless_abandoned(stage)](boost::system::error_code) { next(); });
  }

  void abandon_waits() {
    ++round_;
    timer_.cancel();
    stream_.reset();
  }

  asio::io_context& io_;
  Credentials credentials_;
  std::function<void(std::shared_ptr<Link>)> connected_;
  std::function<void(const Error&)> failed_;
  Clock::time_point deadline_ = Clock::now() + limits::handshake_time;
  Address address_;
  std::future<std::vector<Endpoint>> found_;
  std::vector<Endpoint> endpoints_;  ///< Those that are left to try.
  std::optional<NetStream> stream_;
  asio::steady_timer timer_;
  unsigned round_ = 0;
};

}  // namespace

void dial(asio::io_context& io, const Credentials& credentials,
          std::function<void(std::shared_ptr<Link>)> connected,
          std::function<void(const Error&)> failed) {
  std::make_shared<Dial>(io, credentials, std::move(connected), std::move(failed))
      ->run(&Dial::begin);
}

}  // namespace heddle
