#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "actors/queue/intake.hpp"
#include "actors/queue/offers.hpp"
#include "actors/queue/turn.hpp"

namespace heddle {

/// The root queue's books. It applies changes and proposals to the ledger, and collects what
/// the leaves and the applications must then be told.
class Root {
 public:
  using News = std::vector<std::pair<AppId, std::vector<Event>>>;

  Root(std::shared_ptr<const Config> config, bool offers_follow_events, AppId last_app)
      : ledger_{std::move(config)}, offers_{ledger_, offers_follow_events}, last_app_{last_app} {}

  const Ledger& ledger() const { return ledger_; }
  Offers& offers() { return offers_; }
  std::optional<QueueId> leaf_of(AppId app) const;
  /// As many of the first `apps` as can be explained without holding up offers for long.
  std::span<const AppId> affordable_to_explain(std::span<const AppId> apps) const;

  // Those that can refuse throw `Error`, and change nothing.
  void join(NodeId id, const wire::NodeSpec& spec, bool recalled);
  void set_condition(NodeId id, NodeCondition condition);
  void update_device(NodeId id, const wire::DeviceReport& report);
  void advise(NodeId id, wire::DeviceAdvice advice);
  void leave(NodeId id, bool forget);

  std::vector<std::string> reload(Config config);
  void declare_label(std::string_view label, bool exclusive);
  void refresh();

  /// Opens an account, for the leaf to confirm or `close` to undo.
  Intake open(const Submission& submission);
  void confirm(AppId app);
  /// Frees all that the application holds.
  void close(AppId app);
  /// Offers the hosts that a job has just asked for before any others.
  void expect(const Adjustment& adjustment);
  void release(GrantId id);

  /// Returns whether the application must bind this grant before the next offer.
  bool commit(NodeId node, const Proposal& proposal);
  void note(const Turn::Step& step, const Pass& pass);
  void apply(const LeafReport& report);

  /// What has been freed in a leaf since it last heard. It need not know before its next turn.
  std::vector<Freed> take_freed(QueueId leaf);
  News take_news();

 private:
  struct Account {
    QueueId leaf = 0;
    bool confirmed = false;
    bool names_hosts = false;
    std::int64_t holdings = 0;  ///< Grants and reservations.
    DeviceWishes wishes;
    std::vector<Event> news;
  };

  bool is_listed(NodeId id) const { return id < ledger_.nodes().size() && ledger_.node(id).site; }
  void announce_site(NodeId id);
  void rebook(const Restored& restored, Intake& intake);
  void tell(AppId app, Account& account, Event event);
  void grant(NodeId node, const Charge& charge, const Proposal& proposal, Account& account);
  Reservation unreserve(NodeId node);
  /// For a reservation that its leaf does not yet know to be gone.
  void evict_reservation(NodeId node);
  void note_freed(const Charge& charge, std::optional<NodeId> reserved_on);

  Ledger ledger_;
  Offers offers_;
  boost::unordered_flat_map<AppId, Account> accounts_;
  std::set<AppId> naming_hosts_;
  AppId last_app_;
  std::vector<std::vector<Freed>> freed_;  ///< By leaf.
  std::vector<AppId> with_news_;
  News last_news_;  ///< For accounts that have been closed.
};

}  // namespace heddle
