#include <cstdlib>
#include <future>
#include <thread>

#include <boost/asio/post.hpp>
#include <fmt/core.h>

#include "protocol/model/text.hpp"
#include "runtime/base/posix/descriptor.hpp"
#include "runtime/client/finder.hpp"
#include "runtime/daemon/agent_service.hpp"
#include "runtime/daemon/daemon.hpp"
#include "runtime/daemon/manager_service.hpp"
#include "runtime/daemon/scratch_folder.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds quiet_wait{3};

void say(std::string_view words) { fmt::print(stderr, "heddle: {}\n", printable(words)); }

}  // namespace

struct EmbeddedCluster::Running {
  /// All of the cluster lives and dies on this thread.
  void serve(const NodeOptions& node) try {
    const auto& state = folder.path();
    // With no time-out, so that suspending the process loses nothing.
    ManagerService service{loop,
                           {.state = state,
                            .listen = "unix:" + (state / "manager.sock").string(),
                            .node_timeout = {},
                            .durable = false},
                           {}};
    AgentService agent{loop,
                       {.state = state,
                        .node = node,
                        .credentials = [&] { return service.for_this_process(); },
                        .on_joined =
                            [&] {
                              service.publish();
                              if (!std::exchange(has_joined, true)) joined.set_value();
                            },
                        .tasks_end_with_it = true}};
    Loop::Timer reminder;
    wind_down = [&] {
      reminder = loop.after(quiet_wait, [] {
        say("waiting for devices to be released and scrubbed; press Ctrl-C twice to leave at once");
      });
      service.manager().wind_down("the embedded cluster has stopped");
      agent.when_idle([this] { loop.io().stop(); });
    };
    loop.io().run();
    for (const auto& device : agent.agent().devices()) {
      if (device.state != DeviceState::unhealthy) continue;
      say(fmt::format("device {} is left unhealthy: {}", device.id, device.reason));
    }
  } catch (const Error& error) {
    if (!has_joined) return joined.set_exception(std::current_exception());
    say(fmt::format("the embedded cluster has failed: {}", error.what()));
  }

  ScratchFolder folder;
  AsioLoop loop;
  std::promise<void> joined;
  bool has_joined = false;
  std::function<void()> wind_down;
  std::jthread thread;
};

EmbeddedCluster::EmbeddedCluster(const NodeOptions& node) : running_{std::make_unique<Running>()} {
  auto joined = running_->joined.get_future();
  running_->thread = std::jthread{[running = running_.get(), node] { running->serve(node); }};
  joined.get();
}

// NOLINTNEXTLINE(bugprone-exception-escape): posting throws only when memory has run out.
EmbeddedCluster::~EmbeddedCluster() {
  boost::asio::post(running_->loop.io(), [running = running_.get()] { running->wind_down(); });
}

fs::path EmbeddedCluster::credential_file() const {
  return running_->folder.path() / admin_file_name;
}

}  // namespace heddle
