#include "runtime/manager/election/election.hpp"

#include <algorithm>
#include <condition_variable>
#include <ctime>

#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/secret.hpp"
#include "runtime/manager/election/layout.hpp"
#include "runtime/manager/store/key_value_store.hpp"

namespace heddle::etcd {
namespace {

using namespace std::chrono_literals;

/// Short enough to try every member within one lease.
constexpr Client::Patience patience{1s, 2s};
/// A term ends this long before its lease, for clocks that drift.
constexpr auto margin = 250ms;
constexpr auto enlistment_period = 1h;

std::string to_text(const Member& member) {
  return fmt::format("{}\n{}\n{}", member.address, member.web, member.yarn);
}

Member member_in(std::string_view text) {
  return {std::string{take_line(text)}, std::string{take_line(text)}, std::string{take_line(text)}};
}

std::string format_of(const std::string& realm) {
  return fmt::format("{}\n{}", store_version, realm);
}

/// The value is the store's version, and then the realm.
std::string realm_in(const pb::Entry& format) {
  std::string_view text = format.value();
  const auto version = to_number<int>(take_line(text));
  if (!version || text.empty())
    throw Error{
        fmt::format("etcd's key {} is not Heddle's; choose another prefix", quote(format.key()))};
  if (*version > store_version) {
    throw Error{fmt::format(
        "the store in etcd is of version {}, and this Heddle reads up to {}; run the newer release",
        *version, store_version)};
  }
  return std::string{text};
}

std::optional<stored::Identity> identity_in(const pb::Page& page) {
  Entries entries;
  for (const auto& entry : page.entries()) entries[entry.key()] = entry.value();
  std::optional<stored::Identity> identity;
  assemble(entries, [&](const Frame& frame) {
    const auto record = stored::decode(frame);
    if (const auto* found = std::get_if<stored::Identity>(&record)) identity = *found;
  });
  return identity;
}

constexpr std::chrono::milliseconds pause_between_rounds{300};

}  // namespace

std::chrono::nanoseconds Term::now() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::optional<std::string> Term::why_over() const {
  const std::scoped_lock lock{mutex_};
  if (!why_over_ && now() >= until_) why_over_ = "its lease could not be renewed in time";
  return why_over_;
}

void Term::extend(std::chrono::nanoseconds until) {
  if (!is_held()) return;
  const std::scoped_lock lock{mutex_};
  until_ = until;
}

void Term::end(const std::string& why) {
  const std::scoped_lock lock{mutex_};
  if (!why_over_) why_over_ = why;
}

Election::Election(const Target& target, Member self, std::string certificate)
    : client_{std::make_unique<Client>(target, patience)},
      self_{std::move(self)},
      certificate_{std::move(certificate)} {}

Election::~Election() {
  try {
    resign();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the lease runs out anyway.
  }
}

Roster Election::take_part() {
  // The lease alone is not proof: a member that has been cut off may go on renewing it.
  if (const auto asked = Term::now(); term_ && term_->is_held()) {
    const bool is_renewed = client_->renew(lease_);
    auto roster = observe();
    if (is_renewed && roster.epoch == term_->epoch()) {
      term_->extend(asked + limits::leader_lease - margin);
    } else {
      term_->end("etcd no longer has it for the leader");
    }
    check_membership(roster);
    enlist(roster);
    return roster;
  }

  resign();
  auto roster = observe();
  check_membership(roster);
  if (roster.realm.empty()) found();
  const bool has_changed = enlist(roster) || !roster.leader;
  if (!roster.leader) stand(roster.realm);
  return has_changed ? observe() : roster;
}

Roster Election::observe() {
  const auto& target = client_->target();
  pb::Transaction reading;
  add_range(reading, target.format_key());
  add_range(reading, target.managers(), end_of(target.managers()));
  add_range(reading, target.leader_key());
  add_range(reading, target.records() + stored::key_of(stored::Identity{}));
  const auto outcome = client_->commit(reading);
  if (outcome.results_size() != reading.operations_size())
    throw Error{"etcd's answer is malformed"};

  Roster roster;
  for (const auto& entry : outcome.results(0).page().entries()) roster.realm = realm_in(entry);
  for (const auto& entry : outcome.results(1).page().entries())
    roster.managers.push_back(member_in(entry.value()));
  for (const auto& entry : outcome.results(2).page().entries()) {
    roster.leader = member_in(entry.value());
    roster.epoch = entry.create_revision();
  }
  roster.identity = identity_in(outcome.results(3).page());
  return roster;
}

// A mistyped prefix or an emptied etcd would otherwise get a new cluster, at an address and under a
// certificate that the old one's peers trust.
void Election::check_membership(const Roster& roster) {
  if (certificate_.empty() && roster.identity) certificate_ = roster.identity->certificate;
  if (certificate_.empty() || (roster.identity && roster.identity->certificate == certificate_))
    return;
  throw Error{
      fmt::format("etcd has {} cluster under {}; check the URL, import this manager's from a "
                  "backup, or give it a new --state",
                  roster.identity ? "another" : "no", quote(client_->target().prefix))};
}

// Revisions begin anew in each etcd, so a realm is never exported.
void Election::found() {
  const auto key = client_->target().format_key();
  pb::Transaction founding;
  require_creation_at(founding, key, 0);
  add_put(founding, key, format_of(random_token().substr(0, 16)));
  client_->commit(founding);
}

bool Election::enlist(const Roster& roster) {
  const auto now = std::chrono::steady_clock::now();
  const bool is_listed = std::ranges::count(roster.managers, self_) > 0;
  if (self_.address.empty() || (is_listed && now < next_enlistment_)) return false;
  const auto key = client_->target().managers() + self_.address;
  pb::Transaction enlistment;
  add_put(enlistment, key, to_text(self_), client_->grant(limits::manager_absence));
  client_->commit(enlistment);
  next_enlistment_ = now + enlistment_period;
  return true;
}

void Election::stand(const std::string& realm) {
  const auto& target = client_->target();
  const auto asked = Term::now();
  lease_ = client_->grant(limits::leader_lease);
  pb::Transaction candidacy;
  require_creation_at(candidacy, target.leader_key(), 0);
  add_put(candidacy, target.leader_key(), to_text(self_), lease_);
  add_put(candidacy, target.head_key(), "0");
  // It will write in its own format, which an earlier release must not take over.
  if (!realm.empty()) add_put(candidacy, target.format_key(), format_of(realm));
  const auto outcome = client_->commit(candidacy);
  if (outcome.held())
    term_ =
        std::make_shared<Term>(outcome.header().revision(), asked + limits::leader_lease - margin);
}

// Also after a candidacy that seemed to fail, which may have been a repetition of one that did not.
void Election::resign() {
  if (term_) term_->end("it has resigned");
  if (lease_ != 0) client_->revoke(lease_);
  lease_ = 0;
}

Campaign::Campaign(const Target& target, Member self, std::string certificate,
                   std::function<void(const News&)> tell)
    : election_{target, std::move(self), std::move(certificate)},
      tell_{std::move(tell)},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void Campaign::run(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  for (News news; !stop.stop_requested();) {
    try {
      news.roster = election_.take_part();
      news.trouble.reset();
    } catch (const Error& fault) {
      news.trouble = fault;
      news.may_pass = fault.kind() == Error::Kind::unreachable ||
                      dynamic_cast<const QuotaSpent*>(&fault) != nullptr;
    }
    news.term = election_.term();
    tell_(news);
    std::unique_lock lock{mutex};
    stopped.wait_for(lock, stop, pause_between_rounds, [] { return false; });
  }
}

}  // namespace heddle::etcd
