#include "tests/bench/swarm.hpp"

#include <list>
#include <queue>

#include <boost/asio/signal_set.hpp>
#include <fmt/format.h>
#include <sys/resource.h>

#include "protocol/model/amounts.hpp"
#include "runtime/agent/manager_connection.hpp"
#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/leader_locator.hpp"
#include "tests/bench/workload.hpp"

namespace heddle::bench {
namespace {

using namespace std::chrono_literals;

/// Real agents each have a machine. One thread that began every handshake at once would end none
/// in time.
constexpr int dialling_at_once = 100;

class Swarm {
 public:
  Swarm(Credentials credentials, std::uint32_t nodes)
      : credentials_{std::move(credentials)}, wanted_{nodes} {}

  std::string run() {
    while (nodes_.size() < wanted_) add_node();
    boost::asio::signal_set signals{loop_.io(), SIGTERM};
    signals.async_wait([this](auto&&...) { loop_.io().stop(); });
    loop_.io().run();
    return fmt::format(R"({{"joined":{},"lost":{},"started":{}}})", joined_, lost_, started_);
  }

 private:
  struct Node {
    std::optional<ManagerConnection> connection;
    std::map<AttemptKey, Loop::Timer> running;
    bool has_joined = false;
    bool is_connected = false;
  };

  struct Caller {
    std::function<void(std::shared_ptr<Link>)> connected;
    std::function<void(const Error&)> failed;
  };

  void add_node() {
    const auto index = static_cast<std::uint32_t>(nodes_.size());
    auto& node = nodes_.emplace_back();
    const auto introduce = [index, &node] {
      const wire::NodeSpec spec{.name = Workload::host_of(index),
                                .rack = Workload::rack_of(index),
                                .resources = {{kind::cpus, 8}, {kind::memory, 32768}}};
      wire::Join join{.node = spec, .instance = index, .home = spec.name};
      for (const auto& [key, timer] : node.running) join.attempts.push_back(key);
      return join;
    };
    const auto dial = [this](auto connected, auto failed) {
      callers_.push({std::move(connected), std::move(failed)});
      dial_next();
    };
    node.connection.emplace(
        loop_, log_, ManagerConnection::Route{dial, [this] { return credentials_.token; }},
        ManagerConnection::Handlers{
            .introduce = introduce,
            .trouble = [] { return std::string{}; },
            .on_joined = [this, &node](const wire::Joined&) { on_joined(node); },
            .on_message = [this,
                           &node](const wire::Envelope& message) { on_message(node, message); },
            .on_closed = [this,
                          &node] { lost_ += std::exchange(node.is_connected, false) ? 1 : 0; },
            .on_refused = [](const Error& refusal) { throw Error{refusal}; }},
        index);
  }

  void dial_next() {
    if (callers_.empty() || dialling_ == dialling_at_once) return;
    const auto then_the_next = [this](auto answer) {
      return [this, answer = std::move(answer)](const auto& outcome) {
        --dialling_;
        answer(outcome);
        dial_next();
      };
    };
    const auto caller = callers_.front();
    callers_.pop();
    ++dialling_;
    locator_.dial(credentials_, then_the_next(caller.connected), then_the_next(caller.failed));
  }

  void on_joined(Node& node) {
    node.is_connected = true;
    if (std::exchange(node.has_joined, true) || ++joined_ < wanted_) return;
    std::puts("joined");
    std::fflush(stdout);
  }

  void on_message(Node& node, const wire::Envelope& message) {
    const auto* launch = std::get_if<Launch>(&message.body);
    if (launch == nullptr) return;
    end_after(60s + 1ms * (++started_ * 7919 % 120'000), node, launch->key);  // Spread evenly.
  }

  void end_after(std::chrono::milliseconds time, Node& node, const AttemptKey& key) {
    node.running[key] = loop_.after(time, [this, &node, key] {
      if (!node.is_connected) return end_after(1s, node, key);
      node.connection.value().send({.body = wire::Ended{key, {State::succeeded, 0}}});
      node.running.erase(key);
    });
  }

  AsioLoop loop_;
  LeaderLocator locator_{loop_.io(), std::nullopt};
  Log log_;
  Credentials credentials_;
  std::uint32_t wanted_;
  std::list<Node> nodes_;
  std::queue<Caller> callers_;
  int dialling_ = 0;
  std::uint32_t joined_ = 0;
  std::uint32_t lost_ = 0;
  std::int64_t started_ = 0;
};

}  // namespace

std::string swarm(const std::filesystem::path& credential_file, std::uint32_t nodes) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  return Swarm{read_credentials(credential_file), nodes}.run();
}

}  // namespace heddle::bench
