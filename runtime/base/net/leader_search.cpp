#include "runtime/base/net/leader_search.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/manager_link.hpp"

namespace heddle {
namespace {

constexpr std::chrono::milliseconds pause_between_tries{400};
/// The last leader mostly still leads, and then the others are spared a handshake.
constexpr std::chrono::milliseconds head_start{300};

Error unreachable(const std::string& why) { return Error{why, Error::Kind::unreachable}; }

class Search : public std::enable_shared_from_this<Search> {
 public:
  Search(SearchMeans means, std::shared_ptr<Bearings> bearings,
         std::function<void(std::shared_ptr<Link>)> connected,
         std::function<void(const Error&)> failed)
      : means_{std::move(means)},
        bearings_{std::move(bearings)},
        connected_{std::move(connected)},
        failed_{std::move(failed)} {}

  void begin(const std::vector<std::string>& addresses) {
    addresses_ = addresses;
    const auto later = [this](std::chrono::milliseconds delay, void (Search::*step)()) {
      means_.after(delay, [search = weak_from_this(), step] {
        if (const auto self = search.lock()) std::invoke(step, *self);
      });
    };
    later(head_start, &Search::widen);
    later(limits::search_time, &Search::give_up);
    include(bearings_->managers.empty() ? addresses.front() : bearings_->managers.front());
  }

 private:
  /// One address, and the latest that is known of it.
  struct Lead {
    std::shared_ptr<ManagerLink> link;
    std::optional<Error> fault;  ///< Why it could not be reached.
    std::string trouble;         ///< What it says, if it stands by.
  };

  bool is_over() const { return !connected_; }

  void widen() {
    for (const auto& address : addresses_) include(address);
    for (const auto& address : bearings_->managers) include(address);
  }

  void include(const std::string& address) {
    if (leads_.size() <= 2 * limits::managers && leads_.try_emplace(address).second)
      try_after({}, address);
  }

  void try_after(std::chrono::milliseconds pause, const std::string& address) {
    means_.after(pause, [self = shared_from_this(), address] {
      if (self->is_over()) return;
      self->means_.dialer_for(address)(std::bind_front(&Search::on_link, self, address),
                                       std::bind_front(&Search::on_fault, self, address));
    });
  }

  void on_link(const std::string& address, const std::shared_ptr<Link>& wire) {
    if (is_over()) return wire->close();
    const auto on_closed = [self = shared_from_this(), address](const std::string& why) {
      self->on_fault(address, unreachable(fmt::format("the manager at {} has hung up: {}",
                                                      printable(address), why)));
    };
    const auto link = leads_[address].link =
        std::make_shared<ManagerLink>(address, wire, means_, bearings_);
    link->listen({std::bind_front(&Search::on_directory, shared_from_this(), address), on_closed});
  }

  // A standby's link stays open: it closes when that manager is elected.
  void on_directory(const std::string& address, const wire::Directory& directory) {
    if (is_over()) return;  // The leader's next pulse, before its link has been started.
    auto& lead = leads_.at(address);
    if (is_outdated(directory, *bearings_)) {
      lead.link->close();
      return on_fault(address, unreachable(fmt::format(
                                   "the manager at {} is of epoch {}, and there has been one of {}",
                                   printable(address), directory.epoch, bearings_->epoch)));
    }
    if (directory.leads) {
      const auto link = std::exchange(lead.link, {});
      const auto connected = connected_;
      end();
      return connected(link);
    }
    has_met_standby_ = true;
    lead.fault.reset();
    lead.trouble = directory.trouble;
    widen();
    if (is_hopeless()) give_up();
  }

  void on_fault(const std::string& address, const Error& fault) {
    if (is_over()) return;
    leads_.at(address) = {.fault = fault};
    widen();
    if (is_hopeless()) return give_up();
    try_after(pause_between_tries, address);
  }

  bool is_hopeless() const {
    const auto all = [this](auto holds) {
      return std::ranges::all_of(leads_, [&](const auto& entry) { return holds(entry.second); });
    };
    const auto is_down = [](const Lead& lead) { return lead.fault.has_value(); };
    // One that seems down may be loading the store, unless it is all that there is.
    if (all(is_down)) {
      return (leads_.size() == 1 && !has_met_standby_) ||
             all([](const Lead& lead) { return lead.fault->kind() == Error::Kind::refused; });
    }
    return all([&](const Lead& lead) { return is_down(lead) || !lead.trouble.empty(); });
  }

  Error verdict() const {
    std::vector<std::string> addresses;
    for (const auto& [address, lead] : leads_) {
      if (!lead.trouble.empty())
        return unreachable("no manager can lead, since " + printable(lead.trouble));
      addresses.push_back(printable(address));
    }
    const auto& first = leads_.begin()->second.fault;
    if (first && (leads_.size() == 1 || is_hopeless())) return *first;
    return unreachable(fmt::format("no manager at {} has answered as the leader within {}{}",
                                   enumerate(addresses, "or"), format_duration(limits::search_time),
                                   first ? fmt::format(": {}", first->what()) : ""));
  }

  void give_up() {
    if (is_over()) return;
    const auto fault = verdict();
    const auto failed = failed_;
    end();
    failed(fault);
  }

  void end() {
    connected_ = {};
    failed_ = {};
    for (auto& [address, lead] : leads_) {
      if (const auto link = std::exchange(lead.link, {})) link->close();
    }
  }

  SearchMeans means_;
  std::shared_ptr<Bearings> bearings_;
  std::function<void(std::shared_ptr<Link>)> connected_;
  std::function<void(const Error&)> failed_;
  std::vector<std::string> addresses_;
  std::map<std::string, Lead> leads_;
  bool has_met_standby_ = false;
};

}  // namespace

void search_for_leader(const SearchMeans& means, const std::vector<std::string>& addresses,
                       const std::shared_ptr<Bearings>& bearings,
                       std::function<void(std::shared_ptr<Link>)> connected,
                       std::function<void(const Error&)> failed) {
  std::make_shared<Search>(means, bearings, std::move(connected), std::move(failed))
      ->begin(addresses);
}

}  // namespace heddle
