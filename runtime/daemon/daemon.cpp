#include "runtime/daemon/daemon.hpp"

#include <csignal>

#include <boost/asio/signal_set.hpp>
#include <fmt/core.h>
#include <sys/resource.h>

#include "runtime/agent/keeper/oom.hpp"
#include "runtime/base/posix/folder_lock.hpp"
#include "runtime/client/finder.hpp"
#include "runtime/daemon/agent_service.hpp"
#include "runtime/daemon/elected_manager.hpp"
#include "runtime/daemon/manager_service.hpp"
#include "runtime/daemon/stderr_log.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// A loop that serves until it is stopped. Signals that come before `serve` wait for it.
class Foreground {
 public:
  Foreground() {
    // The write fails instead.
    for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  }

  AsioLoop& loop() { return loop_; }
  void stop() { loop_.io().stop(); }

  void serve(std::function<void(int signal)> on_signal) {
    on_signal_ = std::move(on_signal);
    await_signal();
    loop_.io().run();
  }

 private:
  void await_signal() {
    signals_.async_wait([this](const boost::system::error_code& cancelled, int signal) {
      if (cancelled) return;
      await_signal();
      on_signal_(signal);
    });
  }

  AsioLoop loop_;
  boost::asio::signal_set signals_{loop_.io(), SIGHUP, SIGINT, SIGTERM};
  std::function<void(int)> on_signal_;
};

/// A link to a state folder from the place where clients look, for as long as it exists.
class Signpost {
 public:
  Signpost(const fs::path& state, const Log& log) {
    const auto local = folder_of_local_cluster();
    std::error_code fault;
    if (!local || fs::equivalent(*local, state, fault)) return;
    link_ = *local / fmt::format("up-{}", ::getpid());
    fs::create_directories(*local, fault);
    fs::remove(link_, fault);
    fs::create_directory_symlink(state, link_, fault);
    if (!fault) return;
    log.warn(fmt::format("clients will need --cluster, since {} cannot be made: {}", link_.string(),
                         fault.message()));
  }
  Signpost(const Signpost&) = delete;
  Signpost& operator=(const Signpost&) = delete;
  ~Signpost() {
    std::error_code absent;
    fs::remove(link_, absent);
  }

 private:
  fs::path link_;
};

/// Not where there is an agent, whose tasks would inherit it.
void allow_many_connections() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

fs::path state_of_up(const fs::path& chosen) {
  if (!chosen.empty()) return fs::absolute(chosen);
  if (const auto local = folder_of_local_cluster()) return fs::absolute(*local);
  throw Error{"neither HOME nor XDG_STATE_HOME is set; name a folder with --state",
              Error::Kind::usage};
}

}  // namespace

void run_manager(const ManagerOptions& options) {
  allow_many_connections();
  keeper::shield_from_oom_killer();
  Foreground process;
  const FolderLock lock{options.state};
  const auto log = stderr_log("manager", options.log_format);
  const auto serve = [&](auto reload) {
    process.serve([&](int signal) {
      if (signal == SIGHUP) return reload();
      log.info("stopping; tasks are left running");
      process.stop();
    });
  };
  if (!options.store.empty()) {
    ElectedManager manager{process.loop(), options, log};
    return serve([&] { manager.reload(); });
  }
  ManagerService service{process.loop(), options, log};
  service.publish();
  serve([&] { service.manager().reload(); });
}

void run_agent(const AgentOptions& options) {
  keeper::shield_from_oom_killer();
  Foreground process;
  const auto log = stderr_log("agent", options.log_format);
  const AgentService service{process.loop(),
                             {.state = fs::absolute(options.state),
                              .node = options.node,
                              .credentials = [&] { return read_credentials(options.cluster); },
                              .log = log}};
  process.serve([&](int signal) {
    if (signal == SIGHUP) return;
    log.info("stopping; tasks are left running");
    process.stop();
  });
}

void run_up(ManagerOptions options, const NodeOptions& node) {
  if (!options.store.empty())
    throw Error{
        "'heddle up' is for one machine; with --store, run 'heddle manager' and 'heddle agent'",
        Error::Kind::usage};
  options.state = state_of_up(options.state);
  if (options.web.listen.empty()) {
    options.web.listen = "127.0.0.1:7071";
    options.web.may_move = true;
  }
  if (options.listen.empty()) options.listen = "unix:" + (options.state / "manager.sock").string();

  keeper::shield_from_oom_killer();
  Foreground process;
  const FolderLock lock{options.state};
  const auto log = stderr_log("manager", options.log_format);
  const Signpost signpost{options.state, log};
  ManagerService service{process.loop(), options, log};
  AgentService agent{process.loop(),
                     {.state = options.state / "agent",
                      .node = node,
                      .credentials = [&] { return service.for_this_process(); },
                      .log = stderr_log("agent", options.log_format),
                      .on_joined = [&] { service.publish(); }}};

  bool winding_down = false;
  process.serve([&](int signal) {
    if (signal == SIGHUP) return service.manager().reload();
    if (signal == SIGTERM || std::exchange(winding_down, true)) return process.stop();
    log.info("ending all tasks; press Ctrl-C again to leave at once");
    service.manager().wind_down("the cluster is being stopped");
    agent.when_idle([&] { service.store().when_committed([&] { process.stop(); }); });
  });
}

}  // namespace heddle
