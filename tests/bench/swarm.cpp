#include "tests/bench/swarm.hpp"

#include <list>

#include <boost/asio/signal_set.hpp>
#include <fmt/format.h>
#include <sys/resource.h>

#include "protocol/amounts.hpp"
#include "runtime/agent/uplink.hpp"
#include "runtime/loop/asio_loop.hpp"
#include "runtime/net/compass.hpp"
#include "tests/bench/workload.hpp"

namespace heddle::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t joining_at_once = 50;

class Swarm {
 public:
  Swarm(Credentials credentials, std::uint32_t nodes)
      : credentials_{std::move(credentials)}, wanted_{nodes} {}

  std::string run() {
    for (auto left = joining_at_once; left > 0; --left) add_node();
    boost::asio::signal_set signals{loop_.io(), SIGTERM};
    signals.async_wait([this](auto&&...) { loop_.io().stop(); });
    loop_.io().run();
    return fmt::format(R"({{"joined":{},"lost":{},"started":{}}})", joined_, lost_, started_);
  }

 private:
  struct Node {
    std::optional<Uplink> uplink;
    std::map<AttemptKey, Loop::Timer> running;
    bool has_joined = false;
  };

  void add_node() {
    if (nodes_.size() == wanted_) return;
    const auto index = static_cast<std::uint32_t>(nodes_.size());
    auto& node = nodes_.emplace_back();
    const auto introduce = [index] {
      const wire::NodeSpec spec{.name = Workload::host_of(index),
                                .rack = Workload::rack_of(index),
                                .resources = {{kind::cpus, 8}, {kind::memory, 32768}}};
      return wire::Join{.node = spec, .instance = index, .home = spec.name};
    };
    const auto dial = [this](auto connected, auto failed) {
      compass_.dial(credentials_, std::move(connected), std::move(failed));
    };
    node.uplink.emplace(
        loop_, log_, Uplink::Route{dial, [this] { return credentials_.token; }},
        Uplink::Handlers{
            .introduce = introduce,
            .on_joined = [this, &node](const wire::Joined&) { on_joined(node); },
            .on_message = [this,
                           &node](const wire::Envelope& message) { on_message(node, message); },
            .on_closed = [this] { ++lost_; },
            .on_refused = [](const Error& refusal) { throw Error{refusal}; }},
        index);
  }

  void on_joined(Node& node) {
    if (std::exchange(node.has_joined, true)) return;
    add_node();
    if (++joined_ < wanted_) return;
    std::puts("joined");
    std::fflush(stdout);
  }

  void on_message(Node& node, const wire::Envelope& message) {
    const auto* launch = std::get_if<Launch>(&message.body);
    if (launch == nullptr) return;
    const auto time = 60s + 1ms * (++started_ * 7919 % 120'000);  // Spread evenly.
    node.running[launch->key] = loop_.after(time, [&node, key = launch->key] {
      node.uplink.value().send({.body = wire::Ended{key, {State::succeeded, 0}}});
      node.running.erase(key);
    });
  }

  AsioLoop loop_;
  Compass compass_{loop_.io(), std::nullopt};
  Log log_;
  Credentials credentials_;
  std::uint32_t wanted_;
  std::list<Node> nodes_;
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
