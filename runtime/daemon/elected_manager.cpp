#include "runtime/daemon/elected_manager.hpp"

#include <utility>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "protocol/model/assert.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/socket.hpp"
#include "runtime/client/finder.hpp"
#include "runtime/daemon/state_folder.hpp"
#include "runtime/manager/election/etcd_store.hpp"

namespace heddle {
namespace {

/// About a minute's worth, which is more than loading any store takes.
constexpr int news_that_shows_a_hang = 200;

/// Empty if it has been in none. Credential files are written only once a cluster has been stored.
std::string certificate_of_its_cluster(const std::filesystem::path& state) {
  const auto charter = read_charter(state);
  return charter.admin_token.empty() ? "" : charter.certificate;
}

}  // namespace

ElectedManager::ElectedManager(AsioLoop& loop, ManagerOptions options, Log log)
    : loop_{loop},
      options_{std::move(options)},
      log_{std::move(log)},
      target_{etcd::parse_target(options_.store)},
      self_{settle_addresses()},
      campaign_{target_, self_, certificate_of_its_cluster(options_.state),
                std::bind_front(&ElectedManager::pass_on, this)} {}

etcd::Member ElectedManager::settle_addresses() {
  // Better now than when it is elected.
  load_config(options_.config);
  if (!options_.yarn.listen.empty()) check_gateway(options_.yarn);
  claim_folder(options_.state, true);

  if (options_.listen.empty()) {
    const auto last = credentials_in(options_.state, admin_file_name).address;
    options_.listen = fmt::format("127.0.0.1:{}", last.empty() ? 0 : parse_address(last).port);
  }
  pin(options_.listen);
  etcd::Member self{advertised(options_.listen, options_.advertise)};
  if (is_on(options_.web)) {
    pin(options_.web.listen);
    self.web = web_url(options_, options_.web.listen);
  }
  if (auto& yarn = options_.yarn; !yarn.listen.empty()) {
    pin(yarn.listen);
    self.yarn = advertised(yarn.listen, yarn.open ? options_.advertise : "");
  }
  return self;
}

void ElectedManager::pin(std::string& address) {
  auto parsed = parse_address(address);
  if (parsed.is_unix()) throw Error{"with --store, every address is HOST:PORT", Error::Kind::usage};
  try {
    ports_.push_back(reserve(parsed));
  } catch (const Error& cause) {
    throw Error{fmt::format("cannot listen on {} ({}); free that address or choose another",
                            printable(address), cause.what())};
  }
  address = to_string(parsed);
}

void ElectedManager::reload() {
  if (leader_) return leader_->manager().reload();
  log_.warn("only the leader reloads; use `heddle reload`");
}

void ElectedManager::pass_on(const etcd::Campaign::News& news) {
  // The campaign would otherwise keep a manager in office that does nothing.
  if (++unread_news_ > news_that_shows_a_hang)
    invariant_broken("the manager's loop has hung", __FILE__, __LINE__);
  boost::asio::post(loop_.io(), [this, news] {
    --unread_news_;
    on_news(news);
  });
}

void ElectedManager::on_news(const etcd::Campaign::News& news) {
  // A wrong password, say. Once it has served, it may yet be the only manager that can.
  if (news.trouble && !news.may_pass && !known_) throw Error{*news.trouble};
  note_trouble(news.trouble);
  if (leader_ && !term_->is_held()) {
    log_.warn(
        fmt::format("it no longer leads, since {}; tasks are left running", *term_->why_over()));
    leader_.reset();
  }
  if (!leader_ && !news.trouble && news.term && news.term->is_held()) take_office(news);

  keep_files(news.roster);
  if (!leader_) return stand_by(news.roster);
  if (news.roster.epoch == term_->epoch()) leader_->take_note(news.roster);
}

void ElectedManager::note_trouble(const std::optional<Error>& trouble) {
  const bool had_some = !std::exchange(trouble_, trouble ? trouble->what() : "").empty();
  if (trouble && !had_some) log_.warn(trouble_ + "; trying again");
  if (!trouble && had_some) log_.info("etcd answers again");
}

void ElectedManager::take_office(const etcd::Campaign::News& news) try {
  standby_.reset();
  term_ = news.term;
  const Office office{etcd::open_disk(target_, term_, log_),
                      [term = term_] { return term->is_held(); }};
  leader_.emplace(loop_, options_, log_, office).take_note(news.roster);
  log_.info(fmt::format("it leads, in epoch {}", term_->epoch()));
  leader_->publish();
} catch (const Error& fault) {
  if (dynamic_cast<const etcd::QuotaSpent*>(&fault) != nullptr) term_->end(fault.what());
  if (term_->is_held()) throw;
  leader_.reset();
  log_.warn(fmt::format("it could not take over: {}", fault.what()));
}

void ElectedManager::stand_by(const etcd::Roster& roster) {
  if (!standby_) {
    // Peers would not know any other certificate than the cluster's.
    if (read_charter(options_.state).certificate.empty()) return;
    standby_.emplace(loop_, options_);
    log_.info(fmt::format("standing by on {}; clients use {}", options_.listen,
                          (options_.state / admin_file_name).string()));
  }
  standby_->take_note(roster, trouble_);
}

void ElectedManager::keep_files(const etcd::Roster& roster) try {
  if (!roster.charter || roster.charter->certificate.empty() || known_ == roster) return;
  if (!known_ || known_->charter != roster.charter) standby_.reset();
  known_ = roster;
  write_charter(options_.state, *roster.charter,
                {.address = self_.address, .managers = directory_of(roster).managers});
} catch (const Error& fault) {
  log_.warn(fmt::format("its credential files are out of date: {}", fault.what()));
}

}  // namespace heddle
