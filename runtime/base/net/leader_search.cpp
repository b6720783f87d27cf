#include "runtime/base/net/leader_search.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "protocol/wire/wire.hpp"

namespace heddle {
namespace {

/// A link to a manager that speaks first. It keeps the `Directory` frames to itself, and closes
/// when an elected leader's stop coming.
class ManagerLink final : public Link, public std::enable_shared_from_this<ManagerLink> {
 public:
  /// Hears of the link until someone starts it.
  struct Observer {
    std::function<void(const wire::Directory&)> on_directory;
    std::function<void(const std::string& why)> on_closed;
  };

  ManagerLink(std::string address, std::shared_ptr<Link> wire, SearchEnvironment environment,
              std::shared_ptr<KnownManagers> known)
      : address_{std::move(address)},
        wire_{std::move(wire)},
        environment_{std::move(environment)},
        known_{std::move(known)} {}

  void listen(Observer observer);

  void start(Handlers handlers, std::size_t frame_limit) override;
  void set_frame_limit(std::size_t bytes) override { wire_->set_frame_limit(bytes); }
  void send(Frame frame) override { wire_->send(std::move(frame)); }
  std::size_t backlog_bytes() const override { return wire_->backlog_bytes(); }
  void close() override;

 private:
  void on_frame(const Frame& frame);
  void learn(const wire::Directory& directory);
  void count_silences();
  void fail(const std::string& why);

  std::string address_;
  std::shared_ptr<Link> wire_;
  SearchEnvironment environment_;
  std::shared_ptr<KnownManagers> known_;
  Observer observer_;
  Handlers handlers_;
  bool is_elected_ = false;
  int silences_ = 0;
  std::optional<std::string> why_closed_;
};

/// Whether another has been elected since.
bool is_outdated(const wire::Directory& directory, const KnownManagers& known) {
  return directory.leads && directory.realm == known.realm && directory.epoch < known.epoch;
}

void ManagerLink::listen(Observer observer) {
  observer_ = std::move(observer);
  const auto self = shared_from_this();
  wire_->start({.on_frame = std::bind_front(&ManagerLink::on_frame, self),
                .on_closed = std::bind_front(&ManagerLink::fail, self)},
               limits::credential_file_bytes);
}

void ManagerLink::start(Handlers handlers, std::size_t frame_limit) {
  observer_ = {};
  handlers_ = std::move(handlers);
  wire_->set_frame_limit(frame_limit);
  if (why_closed_) {
    environment_.after({}, std::bind_front(&ManagerLink::fail, shared_from_this(), *why_closed_));
  } else if (is_elected_) {
    count_silences();
  }
}

void ManagerLink::close() {
  const auto alive = shared_from_this();
  observer_ = {};
  handlers_ = {};
  wire_->close();
}

// The handlers are called through copies, since they may close the link.
void ManagerLink::on_frame(const Frame& frame) {
  silences_ = 0;
  std::optional<wire::Directory> directory;
  try {
    directory = wire::directory_in(frame);
  } catch (const Error& fault) {
    return fail(fault.what());
  }
  if (!directory) {
    if (const auto deliver = handlers_.on_frame) deliver(frame);
    return;
  }
  if (!is_outdated(*directory, *known_)) learn(*directory);
  if (const auto report = observer_.on_directory) report(*directory);
}

void ManagerLink::learn(const wire::Directory& directory) {
  if (directory.leads) {
    is_elected_ = directory.epoch != 0;
    known_->realm = directory.realm;
    known_->epoch = directory.epoch;
  }
  // One that is cut off from the store may have an old list, or none.
  if (!directory.trouble.empty() || directory.managers.size() > limits::managers) return;
  // A lone manager lists none. If it is what is left of several, the credentials may not name it.
  auto managers = directory.managers;
  if (managers.empty() && !known_->managers.empty()) managers = {address_};
  const bool is_news = std::exchange(known_->managers, managers) != managers;
  if (is_news && known_->on_new_list) known_->on_new_list(managers);
}

// By counting, not by the clock: a client's loop stands still between its calls.
void ManagerLink::count_silences() {
  environment_.after(limits::leader_heartbeat, [link = weak_from_this()] {
    const auto self = link.lock();
    if (!self || !self->handlers_.on_closed) return;
    if (++self->silences_ > limits::missed_leader_heartbeats)
      return self->fail("the leader has fallen silent");
    self->count_silences();
  });
}

void ManagerLink::fail(const std::string& why) {
  const auto alive = shared_from_this();
  const auto report = handlers_.on_closed ? handlers_.on_closed : observer_.on_closed;
  why_closed_ = why;
  close();
  if (report) report(why);
}

constexpr std::chrono::milliseconds pause_between_tries{400};
/// The last leader mostly still leads, and then the others are spared a handshake.
constexpr std::chrono::milliseconds head_start{300};

Error unreachable(const std::string& why) { return Error{why, Error::Kind::unreachable}; }

class Search : public std::enable_shared_from_this<Search> {
 public:
  Search(SearchEnvironment environment, std::shared_ptr<KnownManagers> known,
         std::function<void(std::shared_ptr<Link>)> connected,
         std::function<void(const Error&)> failed)
      : environment_{std::move(environment)},
        known_{std::move(known)},
        connected_{std::move(connected)},
        failed_{std::move(failed)} {}

  void begin(const std::vector<std::string>& addresses) {
    addresses_ = addresses;
    const auto later = [this](std::chrono::milliseconds delay, void (Search::*step)()) {
      environment_.after(delay, [search = weak_from_this(), step] {
        if (const auto self = search.lock()) std::invoke(step, *self);
      });
    };
    later(head_start, &Search::widen);
    later(limits::search_time, &Search::give_up);
    include(known_->managers.empty() ? addresses.front() : known_->managers.front());
  }

 private:
  /// One address, and the latest that is known of it.
  struct Candidate {
    std::shared_ptr<ManagerLink> link;
    std::optional<Error> fault;  ///< Why it could not be reached.
    std::string trouble;         ///< What it says, if it stands by.
  };

  bool is_over() const { return !connected_; }

  void widen() {
    for (const auto& address : addresses_) include(address);
    for (const auto& address : known_->managers) include(address);
  }

  void include(const std::string& address) {
    if (candidates_.size() <= 2 * limits::managers && candidates_.try_emplace(address).second)
      try_after({}, address);
  }

  void try_after(std::chrono::milliseconds pause, const std::string& address) {
    environment_.after(pause, [self = shared_from_this(), address] {
      if (self->is_over()) return;
      self->environment_.dialer_for(address)(std::bind_front(&Search::on_link, self, address),
                                             std::bind_front(&Search::on_fault, self, address));
    });
  }

  void on_link(const std::string& address, const std::shared_ptr<Link>& wire) {
    if (is_over()) return wire->close();
    const auto on_closed = [self = shared_from_this(), address](const std::string& why) {
      self->on_fault(address, unreachable(fmt::format("the manager at {} has hung up: {}",
                                                      printable(address), why)));
    };
    const auto link = candidates_[address].link =
        std::make_shared<ManagerLink>(address, wire, environment_, known_);
    link->listen({std::bind_front(&Search::on_directory, shared_from_this(), address), on_closed});
  }

  // A standby's link stays open: it closes when that manager is elected.
  void on_directory(const std::string& address, const wire::Directory& directory) {
    if (is_over()) return;  // The leader's next heartbeat, before its link has been started.
    auto& candidate = candidates_.at(address);
    if (is_outdated(directory, *known_)) {
      candidate.link->close();
      return on_fault(address, unreachable(fmt::format(
                                   "the manager at {} is of epoch {}, and there has been one of {}",
                                   printable(address), directory.epoch, known_->epoch)));
    }
    if (directory.leads) {
      const auto link = std::exchange(candidate.link, {});
      const auto connected = connected_;
      end();
      return connected(link);
    }
    has_met_standby_ = true;
    candidate.fault.reset();
    candidate.trouble = directory.trouble;
    widen();
    if (is_hopeless()) give_up();
  }

  void on_fault(const std::string& address, const Error& fault) {
    if (is_over()) return;
    candidates_.at(address) = {.fault = fault};
    widen();
    if (is_hopeless()) return give_up();
    try_after(pause_between_tries, address);
  }

  bool is_hopeless() const {
    const auto all = [this](auto holds) {
      return std::ranges::all_of(candidates_,
                                 [&](const auto& entry) { return holds(entry.second); });
    };
    const auto is_down = [](const Candidate& candidate) { return candidate.fault.has_value(); };
    // One that seems down may be loading the store, unless it is all that there is.
    if (all(is_down)) {
      return (candidates_.size() == 1 && !has_met_standby_) || all([](const Candidate& candidate) {
               return candidate.fault->kind() == Error::Kind::refused;
             });
    }
    return all([&](const Candidate& candidate) {
      return is_down(candidate) || !candidate.trouble.empty();
    });
  }

  Error failure() const {
    std::vector<std::string> addresses;
    for (const auto& [address, candidate] : candidates_) {
      if (!candidate.trouble.empty())
        return unreachable("no manager can lead, since " + printable(candidate.trouble));
      addresses.push_back(printable(address));
    }
    const auto& first = candidates_.begin()->second.fault;
    if (first && (candidates_.size() == 1 || is_hopeless())) return *first;
    return unreachable(fmt::format("no manager at {} has answered as the leader within {}{}",
                                   enumerate(addresses, "or"), format_duration(limits::search_time),
                                   first ? fmt::format(": {}", first->what()) : ""));
  }

  void give_up() {
    if (is_over()) return;
    const auto fault = failure();
    const auto failed = failed_;
    end();
    failed(fault);
  }

  void end() {
    connected_ = {};
    failed_ = {};
    for (auto& [address, candidate] : candidates_) {
      if (const auto link = std::exchange(candidate.link, {})) link->close();
    }
  }

  SearchEnvironment environment_;
  std::shared_ptr<KnownManagers> known_;
  std::function<void(std::shared_ptr<Link>)> connected_;
  std::function<void(const Error&)> failed_;
  std::vector<std::string> addresses_;
  std::map<std::string, Candidate> candidates_;
  bool has_met_standby_ = false;
};

}  // namespace

void search_for_leader(const SearchEnvironment& environment,
                       const std::vector<std::string>& addresses,
                       const std::shared_ptr<KnownManagers>& known,
                       std::function<void(std::shared_ptr<Link>)> connected,
                       std::function<void(const Error&)> failed) {
  std::make_shared<Search>(environment, known, std::move(connected), std::move(failed))
      ->begin(addresses);
}

}  // namespace heddle
