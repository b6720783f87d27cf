#include "runtime/gateways/yarn/node/node_service.hpp"

#include <array>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "protocol/yarn/master.pb.h"
#include "runtime/base/loop/asio_loop.hpp"
#include "runtime/base/net/address.hpp"
#include "runtime/base/posix/files.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/launch_context.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"
#include "runtime/gateways/yarn/node/scratch.hpp"
#include "runtime/gateways/yarn/server.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

/// What a container inherits from the agent, unless its master says otherwise.
constexpr std::array inherited{"JAVA_HOME",
                               "JAVA_TOOL_OPTIONS",
                               "PATH",
                               "LANG",
                               "TZ",
                               "SPARK_LOCAL_IP",
                               "HADOOP_HOME",
                               "HADOOP_CONF_DIR",
                               "HADOOP_COMMON_HOME",
                               "HADOOP_HDFS_HOME",
                               "HADOOP_YARN_HOME"};

/// One call, which is answered when the manager has judged each of its containers.
struct Starts {
  Answer answer;
  pb::ContainersStarted reply;
  std::size_t waiting = 0;

  void fail(const pb::ContainerId& id, const Error& fault) {
    auto& failure = *reply.add_failed();
    *failure.mutable_id() = id;
    failure.mutable_exception()->set_java_class(Exception::class_of(fault).name);
    failure.mutable_exception()->set_message(
        fmt::format("{} cannot be started: {}", to_string(id), fault.what()));
  }
};

class NodeService final : public ContainerHost, Service {
 public:
  NodeService(AsioLoop& loop, NodeSetup setup) : loop_{loop}, setup_{std::move(setup)} {}

 private:
  // For the agent

  void attach(AgentCalls agent) override {
    agent_ = std::move(agent);
    const char* const temporary = std::getenv("TMPDIR");
    auto parent = setup_.scratch;
    if (parent.empty()) parent = temporary == nullptr || *temporary == 0 ? "/tmp" : temporary;
    scratch_.emplace(loop_, (fs::absolute(parent) / "").parent_path(), setup_.state,
                     agent_.is_running);
  }

  void on_joined(const wire::YarnTerms& terms) override {
    if (terms.key.empty() || terms.open != terms_.open) server_.reset();
    terms_ = terms;
    is_joined_ = true;
    if (terms.key.empty()) return;
    if (!server_) listen();
    agent_.tell_manager(wire::ContainerPort{port_});
  }

  // Masters hold tokens that name the port, so it is kept if it can be.
  void listen() {
    const auto memo = setup_.state / "yarn-port";
    const auto listen_on = [&](std::uint16_t port) {
      Service& self = *this;
      server_.emplace(loop_, fmt::format("{}:{}", terms_.open ? "0.0.0.0" : "127.0.0.1", port),
                      self);
    };
    if (std::error_code absent; setup_.port != 0 || !fs::exists(memo, absent)) {
      listen_on(setup_.port);
    } else {
      try {
        listen_on(to_number<std::uint16_t>(read_file(memo, limits::kib)).value_or(0));
      } catch (const Error&) {
        listen_on(0);
      }
    }
    port_ = parse_address(server_->address()).port;
    write_private_file(memo, std::to_string(port_));
    setup_.log.info(fmt::format("starting YARN's containers on {}", server_->address()));
  }

  void on_parted() override {
    is_joined_ = false;
    for (const auto& [ticket, pending] : std::exchange(pending_, {})) {
      if (--pending.starts->waiting == 0) pending.starts->answer.refuse(manager_is_away());
    }
  }

  void on_started(const wire::ContainerStarted& verdict) override {
    const auto entry = pending_.extract(verdict.ticket);
    if (!entry) return;
    const auto& [starts, id] = entry.mapped();
    if (verdict.refusal.empty()) {
      *starts->reply.add_succeeded() = id;
    } else {
      starts->fail(id, Error{verdict.refusal});
    }
    if (--starts->waiting == 0) starts->answer.send(starts->reply);
  }

  void prepare(Launch& launch) override {
    pb::ContainerSite site;
    site.set_folder(scratch_->folder_for(launch.key));
    *site.mutable_node() = node_id(terms_.host, port_);
    for (const auto& word : terms_.fetch) site.add_fetch(word);
    for (const char* const name : inherited) {
      const char* const value = std::getenv(name);
      if (value == nullptr) continue;
      auto& variable = *site.add_defaults();
      variable.set_name(name);
      variable.set_value(value);
    }
    pack(launch.env, site);
  }

  void tidy() override { scratch_->sweep_soon(); }

  wire::Output read_log(const AttemptKey& key, const std::string& file,
                        std::uint64_t from) const override {
    return scratch_->read_log(key, file, from);
  }

  // For masters

  bool takes_claims() const override { return false; }

  std::string password_for(const std::string& identifier) const override {
    return password_of(terms_.key, token_kind::node, identifier);
  }

  void serve(const Call& call) override {
    if (call.protocol != protocols::node)
      throw Exception{java::no_protocol, "a node does not speak " + quote(call.protocol)};
    if (call.method != "startContainers") call.unsupported();
    if (!is_joined_) throw manager_is_away();
    const auto master = to_string(parse<pb::NodeIdentifier>(call.identifier()).attempt());
    const auto request = parse<pb::StartContainers>(call.request);
    if (std::cmp_greater(request.starts_size(), limits::calls_in_flight))
      throw Error{fmt::format("one call may start {} containers", limits::calls_in_flight)};

    const auto starts = std::make_shared<Starts>(Starts{call.answer});
    for (const auto& start : request.starts()) {
      pb::ContainerIdentifier named;
      named.ParseFromString(start.token().identifier());
      const auto& id = named.container();
      try {
        if (!is_genuine(start.token(), terms_.key, token_kind::container))
          throw Error{"its token is not one for this node"};
        if (to_string(id.attempt()) != master) throw Error{"it is another application master's"};
        check(start.context(), !terms_.fetch.empty());
        ask_manager(id, start.context(), starts);
      } catch (const Error& fault) {
        starts->fail(id, fault);
      }
    }
    if (starts->waiting == 0) call.answer.send(starts->reply);
  }

  // Only the manager knows whether the container has expired, or has been started before.
  void ask_manager(const pb::ContainerId& id, const pb::LaunchContext& context,
                   const std::shared_ptr<Starts>& starts) {
    ++starts->waiting;
    pending_[++last_ticket_] = {starts, id};
    agent_.tell_manager(wire::StartContainer{last_ticket_, to_string(id.attempt().application()),
                                             task_of(id).value_or(0), context.SerializeAsString()});
  }

  static Exception manager_is_away() { return {java::try_again, "the node's manager is away"}; }

  struct Pending {
    std::shared_ptr<Starts> starts;
    pb::ContainerId id;
  };

  AsioLoop& loop_;
  NodeSetup setup_;
  AgentCalls agent_;
  std::optional<Scratch> scratch_;
  wire::YarnTerms terms_;
  bool is_joined_ = false;
  std::map<std::uint64_t, Pending> pending_;
  std::uint64_t last_ticket_ = 0;
  std::uint16_t port_ = 0;
  std::optional<Server> server_;
};

}  // namespace

std::unique_ptr<ContainerHost> make_node_service(AsioLoop& loop, NodeSetup setup) {
  return std::make_unique<NodeService>(loop, std::move(setup));
}

}  // namespace heddle::yarn
