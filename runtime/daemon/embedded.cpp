#include <future>
#include <thread>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "devices/temporary_folder.hpp"
#include "protocol/model/text.hpp"
#include "runtime/client/finder.hpp"
#include "runtime/daemon/agent_service.hpp"
#include "runtime/daemon/daemon.hpp"
#include "runtime/daemon/manager_service.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds quiet_wait{3};

void say(std::string_view words) { fmt::print(stderr, "heddle: {}\n", printable(words)); }

class LocalCluster final : public EmbeddedCluster {
 public:
  explicit LocalCluster(const NodeOptions& node) {
    auto ready = joined_.get_future();
    thread_ = std::jthread{[this, node] { serve(node); }};
    ready.get();
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): posting throws only when memory has run out.
  ~LocalCluster() override {
    boost::asio::post(loop_.io(), [this] { wind_down_(); });
  }

  fs::path credential_file() const override { return folder_.path() / admin_file_name; }

 private:
  /// All of the cluster lives and dies on this thread.
  void serve(const NodeOptions& node) try {
    const auto& state = folder_.path();
    // With no time-out, so that suspending the process loses nothing.
    ManagerService service{loop_,
                           {.state = state,
                            .listen = "unix:" + (state / "manager.sock").string(),
                            .node_timeout = {},
                            .durable = false},
                           {}};
    AgentService agent{loop_,
                       {.state = state,
                        .node = node,
                        .credentials = [&] { return service.for_this_process(); },
                        .on_joined =
                            [&] {
                              service.publish();
                              if (!std::exchange(has_joined_, true)) joined_.set_value();
                            },
                        .tasks_end_with_it = true}};
    Loop::Timer reminder;
    wind_down_ = [&] {
      reminder = loop_.after(quiet_wait, [] {
        say("waiting for devices to be released and scrubbed; press Ctrl-C twice to leave at once");
      });
      service.manager().wind_down("the embedded cluster has stopped");
      // With no store to wait for, a launch is never long on its way.
      agent.when_idle(std::chrono::milliseconds{1}, [this] { loop_.io().stop(); });
    };
    loop_.io().run();
    for (const auto& device : agent.agent().devices()) {
      if (device.state != DeviceState::unhealthy) continue;
      say(fmt::format("device {} is left unhealthy: {}", device.id, device.reason));
    }
  } catch (const Error& error) {
    if (!has_joined_) return joined_.set_exception(std::current_exception());
    say(fmt::format("the embedded cluster has failed: {}", error.what()));
  }

  TemporaryFolder folder_;
  AsioLoop loop_;
  std::promise<void> joined_;
  bool has_joined_ = false;
  std::function<void()> wind_down_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<EmbeddedCluster> start_embedded_cluster(const NodeOptions& node) {
  return std::make_unique<LocalCluster>(node);
}

}  // namespace heddle
