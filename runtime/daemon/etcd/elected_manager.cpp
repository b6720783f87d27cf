#include <atomic>
#include <map>
#include <utility>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "protocol/model/assert.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/socket.hpp"
#include "runtime/base/posix/descriptor.hpp"
#include "runtime/base/posix/files.hpp"
#include "runtime/client/finder.hpp"
#include "runtime/daemon/gateways.hpp"
#include "runtime/daemon/manager_service.hpp"
#include "runtime/daemon/process.hpp"
#include "runtime/daemon/state_folder.hpp"
#include "runtime/gateways/http/site.hpp"
#include "runtime/manager/election/election.hpp"
#include "runtime/manager/election/etcd_store.hpp"
#include "runtime/manager/leader_announcer.hpp"

namespace heddle {
namespace {

/// A manager's ports while it does not lead. They only say who the managers are.
class Standby {
 public:
  /// With the state folder's certificate. Throws `Error` if an address cannot be had.
  Standby(AsioLoop& loop, const ManagerOptions& options);
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;
  ~Standby();

  void take_note(const etcd::Roster& roster, const std::string& trouble);

 private:
  void accept(const std::shared_ptr<Link>& link);
  void drop(std::uint64_t visitor);

  struct Visitor {
    std::shared_ptr<Link> link;
    Loop::Timer deadline;
  };

  AsioLoop& loop_;
  LeaderAnnouncer announcer_;
  std::map<std::uint64_t, Visitor> visitors_;  ///< By age.
  std::uint64_t arrivals_ = 0;
  http::LeaderRedirect redirect_;
  Certificate certificate_;
  Listener listener_;
  std::optional<WebGateway> web_;
};

Standby::Standby(AsioLoop& loop, const ManagerOptions& options)
    : loop_{loop},
      announcer_{loop},
      certificate_{Certificate::load_or_create(options.state)},
      listener_{loop.io(), options.listen, &certificate_, std::bind_front(&Standby::accept, this)} {
  if (is_on(options.web)) web_.emplace(loop, options, http::standby_service(redirect_));
}

Standby::~Standby() {
  while (!visitors_.empty()) drop(visitors_.begin()->first);
}

void Standby::take_note(const etcd::Roster& roster, const std::string& trouble) {
  auto directory = directory_of(roster);
  directory.leads = false;
  directory.trouble = trouble;
  announcer_.announce(std::move(directory));

  const bool has_leader =
      roster.leader && trouble.empty() && !(web_ && roster.leader->web == web_->url());
  redirect_ = {has_leader ? roster.leader->web : "", trouble};
}

void Standby::accept(const std::shared_ptr<Link>& link) {
  if (visitors_.size() >= limits::connections) drop(visitors_.begin()->first);
  const auto leave = [this, visitor = ++arrivals_](const auto&...) { drop(visitor); };
  visitors_[arrivals_] = {link, loop_.after(limits::search_time, leave)};
  link->start({.on_frame = leave, .on_closed = leave}, limits::greeting_frame_bytes);
  announcer_.greet(link);
}

void Standby::drop(std::uint64_t visitor) { visitors_.extract(visitor).mapped().link->close(); }

/// About a minute's worth, which is more than loading any store takes.
constexpr int news_that_shows_a_hang = 200;

/// Empty if it has been in none. Credential files are written only once a cluster has been stored.
std::string certificate_of_its_cluster(const std::filesystem::path& state) {
  const auto identity = read_identity(state);
  return identity.admin_token.empty() ? "" : identity.certificate;
}

/// One of several managers over etcd. It stands by until it is elected, is then a manager like any
/// other that has just started, and stands by again when its term ends.
class ElectedManager {
 public:
  /// Throws `Error`. So does the loop, for a fault that waiting will not mend.
  ElectedManager(AsioLoop& loop, ManagerOptions options, Log log);

  void reload();

 private:
  /// Keeps its ports the same from term to term.
  etcd::Member settle_addresses();
  void pin(std::string& address);

  /// On the campaign's thread.
  void pass_on(const etcd::Campaign::News& news);
  void on_news(const etcd::Campaign::News& news);
  void note_trouble(const std::optional<Error>& trouble);
  void take_over(const etcd::Campaign::News& news);
  void stand_by(const etcd::Roster& roster);
  void keep_files(const etcd::Roster& roster);

  AsioLoop& loop_;
  ManagerOptions options_;
  Log log_;
  etcd::Target target_;
  std::vector<Descriptor> ports_;
  etcd::Member self_;
  std::optional<etcd::Roster> known_;  ///< That which its files have.
  std::string trouble_;
  std::atomic<int> unread_news_ = 0;
  etcd::Campaign campaign_;
  // These end first, so that it serves no more once it has resigned.
  std::shared_ptr<etcd::Term> term_;
  std::optional<ManagerService> leader_;
  std::optional<Standby> standby_;
};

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
  if (!options_.yarn.listen.empty()) policy_of(options_.yarn);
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
  // The campaign would otherwise keep a leader that does nothing.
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
  if (!leader_ && !news.trouble && news.term && news.term->is_held()) take_over(news);

  keep_files(news.roster);
  if (!leader_) return stand_by(news.roster);
  if (news.roster.epoch == term_->epoch()) leader_->take_note(news.roster);
}

void ElectedManager::note_trouble(const std::optional<Error>& trouble) {
  const bool had_some = !std::exchange(trouble_, trouble ? trouble->what() : "").empty();
  if (trouble && !had_some) log_.warn(trouble_ + "; trying again");
  if (!trouble && had_some) log_.info("etcd answers again");
}

void ElectedManager::take_over(const etcd::Campaign::News& news) try {
  standby_.reset();
  term_ = news.term;
  const Leadership leadership{etcd::open_store(target_, term_, log_),
                              [term = term_] { return term->is_held(); }};
  leader_.emplace(loop_, options_, log_, leadership).take_note(news.roster);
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
    if (read_identity(options_.state).certificate.empty()) return;
    standby_.emplace(loop_, options_);
    log_.info(fmt::format("standing by on {}; clients use {}", options_.listen,
                          (options_.state / admin_file_name).string()));
  }
  standby_->take_note(roster, trouble_);
}

void ElectedManager::keep_files(const etcd::Roster& roster) try {
  if (!roster.identity || roster.identity->certificate.empty() || known_ == roster) return;
  if (!known_ || known_->identity != roster.identity) standby_.reset();
  known_ = roster;
  write_identity(options_.state, *roster.identity,
                 {.address = self_.address, .managers = directory_of(roster).managers});
} catch (const Error& fault) {
  log_.warn(fmt::format("its credential files are out of date: {}", fault.what()));
}

}  // namespace

void run_elected_manager(const ManagerOptions& options) {
  DaemonProcess::allow_many_connections();
  DaemonProcess process{options.log_format};
  const FolderLock lock{options.state};
  const auto log = process.log("manager");
  ElectedManager manager{process.loop(), options, log};
  process.serve_until_stopped(log, [&] { manager.reload(); });
}

}  // namespace heddle
