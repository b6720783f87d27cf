#pragma once

#include <functional>
#include <memory>

#include "runtime/agent/agent.hpp"
#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/leader_locator.hpp"
#include "runtime/daemon/daemon.hpp"

namespace heddle {

/// An agent with this machine's resources, devices and processes.
class AgentService {
 public:
  struct Setup {
    std::filesystem::path state;
    NodeOptions node;
    /// Asked before each attempt to connect. May throw `Error`.
    std::function<Credentials()> credentials;
    Log log;
    std::function<void()> on_joined;
    bool tasks_end_with_it = false;
  };

  /// Throws `Error` for a plugin that fails. A manager's refusal is thrown out of the loop.
  AgentService(AsioLoop& loop, Setup setup);

  /// Calls `then` once no task runs here, the devices are scrubbed, and the keeper has nothing left
  /// to report. It looks after each `period`.
  void when_idle(std::chrono::milliseconds period, std::function<void()> then);
  const Agent& agent() const { return agent_; }

 private:
  /// A plugin's call that hangs must not outlive the agent, even one that fails to start.
  struct ToolReaper {
    ~ToolReaper();
  };

  AgentSetup agent_setup(Setup setup);
  void dial(std::function<void(std::shared_ptr<Link>)> connected,
            std::function<void(const Error&)> failed);

  ToolReaper reaper_;
  AsioLoop& loop_;
  std::function<Credentials()> read_credentials_;
  Credentials credentials_;
  LeaderLocator locator_;
  Loop::Timer next_look_;
  std::unique_ptr<Launcher> launcher_;
  std::unique_ptr<ContainerHost> containers_;
  Agent agent_;
};

}  // namespace heddle
