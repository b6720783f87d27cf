#include "runtime/manager/manager.hpp"

#include <caf/send.hpp>
#include <fmt/format.h>

#include "actors/queue/admit/priorities.hpp"
#include "actors/queue/queue_actor.hpp"
#include "protocol/model/overloaded.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/secret.hpp"
#include "runtime/manager/actors.hpp"
#include "runtime/manager/channel_router.hpp"
#include "runtime/manager/context.hpp"
#include "runtime/manager/fenced_link.hpp"
#include "runtime/manager/leader_announcer.hpp"
#include "runtime/manager/tokens.hpp"

namespace heddle {

/// Sends each message to the desk that deals with it.
class Manager::Desks {
 public:
  Desks(Loop& loop, Store& store, ManagerSetup setup)
      : loop_{loop},
        store_{store},
        log_{std::move(setup.log)},
        reread_{std::move(setup.reread)},
        is_in_office_{std::move(setup.is_in_office)},
        on_reloaded_{std::move(setup.on_reloaded)},
        config_{std::make_shared<Config>(setup.config)},
        actors_{spawn_queues(loop.actors(), std::move(setup.config),
                             {setup.offers_follow_events, setup.heartbeat_period.count() > 0},
                             store.last_job())},
        nodes_{loop, log_, actors_.root, store, {setup.heartbeat_period, setup.node_timeout}},
        usage_{loop, store, actors_.root, *config_},
        jobs_{loop, log_, actors_.root, store, nodes_, usage_},
        channels_{loop, store, jobs_, nodes_},
        sessions_{loop,
                  store,
                  std::move(setup.groups_of),
                  {std::bind_front(&Desks::on_message, this),
                   std::bind_front(&NodeRegistry::on_closed, &nodes_),
                   std::bind_front(&Desks::log_in, this)}} {}

  // NOLINTNEXTLINE(bugprone-exception-escape): a session in the lobby is still shared.
  ~Desks() {
    log_ = {};
    // Clients wait for the next manager, unless none can have their jobs.
    sessions_.empty(store_.is_durable() ? jobs_.why_closed() : "the manager has stopped");
    loop_.run_actors();
    caf::anon_send_exit(actors_.root, caf::exit_reason::user_shutdown);
    loop_.run_actors();
  }

  const manager::Actors& actors() const { return actors_; }
  manager::Context context() { return {loop_, log_, store_, actors_.root, jobs_, nodes_, config_}; }
  void set_yarn_address(std::string address) { yarn_address_ = std::move(address); }
  void set_web_address(std::string url) { web_address_ = std::move(url); }
  void set_public_address(std::string address, std::string fingerprint) {
    welcome_.address = std::move(address);
    welcome_.fingerprint = std::move(fingerprint);
  }
  JobDesk& jobs() { return jobs_; }

  std::shared_ptr<Link> accept(std::shared_ptr<Link> link, Peer peer) {
    if (is_in_office_) link = std::make_shared<FencedLink>(std::move(link), is_in_office_);
    sessions_.accept(link, std::move(peer));
    return link;
  }

  void accept_remote(std::shared_ptr<Link> link) { announcer_.greet(accept(std::move(link), {})); }

  void announce(wire::Directory directory) {
    welcome_.managers = directory.managers;
    announcer_.announce(std::move(directory));
  }

  void restore() try {
    nodes_.recall();
    jobs_.restore();
    channels_.restore();
  } catch (const Error& error) {
    throw Error{fmt::format(
        "{}; start with the --config of before, and change it once that has ended", error.what())};
  }

  void reload(const Reply& reply) {
    struct Reading {
      LoadedConfig loaded;
      std::string refusal;
    };
    const auto reading = std::make_shared<Reading>();
    loop_.off_loop(
        [reading, reread = reread_] {
          try {
            reading->loaded = reread();
          } catch (const std::exception& error) {
            reading->refusal = error.what();
          }
        },
        [this, reading, reply, alive = std::weak_ptr{alive_}] {
          if (alive.expired()) return;
          if (!reading->refusal.empty()) return conclude_reload(reply, reading->refusal, {});
          reconfigure(std::move(reading->loaded), reply);
        });
  }

 private:
  void on_message(Session& session, wire::Envelope message) {
    if (session.identity().role == Role::agent)
      return nodes_.on_message(session, std::move(message));
    const auto& caller = session.identity();
    const auto reply = session.reply_to(message.call);
    std::visit([&](auto& call) { serve(caller, call, reply); }, message.body);
  }

  // What every user may do

  void serve(const Identity& caller, wire::Submit& submit, const Reply& reply) {
    jobs_.submit(caller, std::move(submit.spec),
                 [this, reply, attach = submit.attach](wire::Body answer) {
                   if (const auto* accepted = std::get_if<wire::Submitted>(&answer)) {
                     channels_.tie(accepted->job, reply);
                     if (attach) nodes_.attach(accepted->job, reply);
                   }
                   reply(std::move(answer));
                 });
  }
  void serve(const Identity&, wire::Show& show, const Reply& reply) {
    reply(jobs_.record_of(show.job).status(show.first_task, show.outline));
  }
  void serve(const Identity&, wire::ListJobs& list, const Reply& reply) {
    jobs_.list(list.all, reply);
  }
  void serve(const Identity&, wire::Why& why, const Reply& reply) { jobs_.explain(why.job, reply); }
  void serve(const Identity&, wire::Await& await, const Reply& reply) {
    jobs_.watchers().await_end(jobs_.record_of(await.job), reply);
  }
  void serve(const Identity&, wire::ReportUsage& period, const Reply& reply) {
    reply(wire::UsageReport{usage_.report(period.first_day, period.last_day)});
  }

  void serve(const Identity&, wire::Survey&, const Reply& reply) {
    caf::anon_send(actors_.root, msg::Survey{[reply, yarn = yarn_address_,
                                              web = web_address_](wire::ClusterStatus status) {
                     status.yarn_address = yarn;
                     status.web_address = web;
                     reply(std::move(status));
                   }});
  }

  // What a job's owner may do

  void serve(const Identity& caller, wire::Cancel& cancel, const Reply& reply) {
    require_owner(caller, jobs_.record_of(cancel.job).summary(), *config_, "cancel it");
    jobs_.cancel(cancel.job, caller.user + " asked for it to stop",
                 [this, reply] { confirm(reply); });
  }
  void serve(const Identity& caller, wire::CancelTasks& cancel, const Reply& reply) {
    require_owner(caller, jobs_.record_of(cancel.job).summary(), *config_, "cancel its tasks");
    jobs_.cancel(cancel.job, std::move(cancel.tasks), confirming(reply));
  }

  void serve(const Identity& caller, wire::RetryTasks& retry, const Reply& reply) {
    require_owner(caller, jobs_.record_of(retry.job).summary(), *config_, "retry it");
    jobs_.retry(caller, std::move(retry), confirming(reply));
  }

  void serve(const Identity& caller, wire::Hold& hold, const Reply& reply) {
    const auto& job = jobs_.record_of(hold.job).summary();
    require_owner(caller, job, *config_, hold.held ? "hold it" : "release it");
    require_holder(caller, job, *config_);
    jobs_.hold(hold.job, hold.held ? caller.user : "", confirming(reply));
  }

  void serve(const Identity& caller, wire::Revise& revise, const Reply& reply) {
    require_owner(caller, jobs_.record_of(revise.job).summary(), *config_, "update it");
    if (revise.revision.priority > config_->maximum_priority) {
      throw Error{fmt::format("the cluster's maximum_priority is {}", config_->maximum_priority)};
    }
    if (auto& priority = revise.revision.priority; priority && caller.role != Role::admin)
      priority =
          std::min(*priority, user_priority_for(*config_, jobs_.record_of(revise.job).summary()));
    jobs_.revise(caller, revise.job, revise.revision, confirming(reply));
  }

  void serve(const Identity& caller, channel::Call& call, const Reply& reply) {
    channels_.serve(caller, std::move(call), reply);
  }

  void serve(const Identity& caller, wire::Watch& watch, const Reply& reply) {
    const auto& job = jobs_.record_of(watch.job);
    require_owner(caller, job.summary(), *config_, "read its logs");
    if (watch.attach) nodes_.attach(watch.job, reply);
    jobs_.watchers().watch(job, watch, reply);
  }
  void serve(const Identity& caller, wire::ReadOutput& read, const Reply& reply) {
    require_owner(caller, jobs_.record_of(read.key.job).summary(), *config_, "read its logs");
    read.key.epoch = store_.epoch();  // The node may have logs of another store's job of that id.
    nodes_.read_output(std::move(read), reply);
  }

  // What an admin may do

  void serve(const Identity& caller, wire::Drain& order, const Reply& reply) {
    require_admin(caller, "drain a node");
    nodes_.drain(order.node, true, std::move(order.reason));
    confirm(reply);
  }
  void serve(const Identity& caller, wire::Resume& order, const Reply& reply) {
    require_admin(caller, "resume a node");
    nodes_.drain(order.node, false, {});
    confirm(reply);
  }
  void serve(const Identity& caller, wire::Forget& order, const Reply& reply) {
    require_admin(caller, "forget a node");
    nodes_.forget(order.node, [this, reply](const std::string& refusal) {
      if (!refusal.empty()) return reply.refuse(refusal);
      confirm(reply);
    });
  }
  void serve(const Identity& caller, wire::Reload&, const Reply& reply) {
    require_admin(caller, "reload the configuration");
    reload(reply);
  }
  void serve(const Identity& caller, wire::CreateToken& order, const Reply& reply) {
    require_admin(caller, "create a token");
    const auto token = enrol_token(store_, random_token(), order.user, order.role);
    log_.info(fmt::format("{} has created token {} for {}", caller.user, token.status.id,
                          order.role == Role::agent ? "agents" : order.user));
    hand_out(token, token, reply);
  }

  void serve(const Identity& caller, wire::ListTokens&, const Reply& reply) {
    require_admin(caller, "list the tokens");
    reply(wire::TokenList{list_tokens(store_)});
  }
  void serve(const Identity& caller, wire::RevokeToken& order, const Reply& reply) {
    require_admin(caller, "revoke a token");
    revoke_token(store_, order.id);
    log_.info(fmt::format("{} has revoked token {}", caller.user, order.id));
    confirm(reply);
    // After the answer, since the caller may be one of them.
    const auto expel = [this, id = order.id](const auto&...) { sessions_.expel_holders_of(id); };
    store_.when_committed(expel, expel);
  }

  [[noreturn]] static void serve(const Identity&, auto&, const Reply&) {
    throw Error{"this credential file is for clients only; for an agent, use agent.cluster"};
  }

  void log_in(const TokenStatus& who, const std::string& shown, const JobDesk::Answer& answer) try {
    auto welcome = welcome_;
    welcome.token = token_for_login(store_, who, shown);
    if (welcome.token.secret == shown) return answer(std::move(welcome));
    log_.info(fmt::format("{} has logged in, with token {}", who.user, welcome.token.status.id));
    hand_out(welcome.token, welcome, answer);
  } catch (const Error& error) {
    answer(wire::Failure{error.what()});
  }

  void hand_out(const NewToken& token, const wire::Body& answer, const JobDesk::Answer& reply) {
    store_.when_committed([reply, answer] { reply(answer); },
                          [this, reply, hash = sha256_hex(token.secret)](const std::string& fault) {
                            store_.erase_token(hash);
                            reply(wire::Failure{"no token is made, since " + fault});
                          });
  }

  void confirm(const Reply& reply, const wire::Body& answer = wire::Done{}) {
    store_.when_committed(
        [reply, answer] { reply(answer); },
        [reply](const std::string& fault) {
          reply.refuse(fmt::format("that is done, but a restart would undo it while {}", fault));
        });
  }

  JobDesk::Answer confirming(const Reply& reply) {
    return [this, reply](const wire::Body& answer) {
      if (std::holds_alternative<wire::Failure>(answer)) return reply(answer);
      confirm(reply, answer);
    };
  }

  void reconfigure(LoadedConfig loaded, const Reply& reply) {
    const auto config = std::make_shared<const Config>(std::move(loaded.config));
    const auto conclude = [this, reply, config, warnings = std::move(loaded.warnings)](
                              const std::string& refusal, std::vector<std::string> more) {
      if (refusal.empty()) {
        config_ = config;
        usage_.reconfigure(*config);
        if (on_reloaded_) on_reloaded_(*config);
      }
      more.insert(more.begin(), warnings.begin(), warnings.end());
      conclude_reload(reply, refusal, std::move(more));
    };
    caf::anon_send(actors_.root, msg::Reconfigure{config, conclude});
  }

  void conclude_reload(const Reply& reply, const std::string& refusal,
                       std::vector<std::string> warnings) {
    if (!refusal.empty()) {
      const auto sentence = "the configuration is unchanged: " + refusal;
      log_.warn(sentence);
      return reply.refuse(sentence);
    }
    for (const auto& warning : warnings) log_.warn(warning);
    log_.info("the configuration has been reloaded");
    const wire::Reloaded answer{std::move(warnings)};
    if (on_reloaded_) return confirm(reply, answer);
    reply(answer);
  }

  Loop& loop_;
  Store& store_;
  Log log_;
  std::function<LoadedConfig()> reread_;
  std::function<bool()> is_in_office_;
  std::function<void(const Config&)> on_reloaded_;
  LeaderAnnouncer announcer_{loop_};
  std::shared_ptr<const Config> config_;
  std::string yarn_address_;
  std::string web_address_;
  wire::LoggedIn welcome_;  ///< But for the token.
  manager::Actors actors_;
  NodeRegistry nodes_;
  UsageAccounting usage_;
  JobDesk jobs_;
  ChannelRouter channels_;
  Sessions sessions_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

Manager::Manager(Loop& loop, Store& store, ManagerSetup setup)
    : desks_{std::make_unique<Desks>(loop, store, std::move(setup))} {
  desks_->restore();
}

Manager::~Manager() = default;

void Manager::accept(std::shared_ptr<Link> link) { desks_->accept(std::move(link), {}); }

void Manager::accept_remote(std::shared_ptr<Link> link) { desks_->accept_remote(std::move(link)); }

void Manager::announce(wire::Directory directory) { desks_->announce(std::move(directory)); }

void Manager::accept_local(std::shared_ptr<Link> link, Peer peer) {
  desks_->accept(std::move(link), std::move(peer));
}

void Manager::set_public_address(std::string address, std::string fingerprint) {
  desks_->set_public_address(std::move(address), std::move(fingerprint));
}

void Manager::reload() { desks_->reload(Reply{{}, 0}); }

void Manager::wind_down(const std::string& why) { desks_->jobs().close(why); }

manager::Context Manager::context() { return desks_->context(); }

void Manager::set_yarn_address(std::string address) {
  desks_->set_yarn_address(std::move(address));
}

void Manager::set_web_address(std::string url) { desks_->set_web_address(std::move(url)); }

const manager::Actors& Manager::actors() const { return desks_->actors(); }

}  // namespace heddle
