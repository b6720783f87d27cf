#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "actors/queue/admit/intake.hpp"
#include "actors/queue/allocate/offers.hpp"
#include "actors/queue/allocate/turn.hpp"
#include "actors/queue/gang/recovery_grace.hpp"
#include "actors/queue/packing/packer.hpp"
#include "actors/queue/preempt/end_time_estimate.hpp"
#include "actors/queue/preempt/notices.hpp"
#include "actors/queue/preempt/reviews.hpp"

namespace heddle {

class Leaf;

/// The root queue's books. It applies changes and proposals to the ledger, and collects what
/// the leaves and the applications must then be told.
class Root {
 public:
  using News = std::vector<std::pair<AppId, std::vector<Event>>>;

  Root(std::shared_ptr<const Config> config, bool offers_follow_events, AppId last_app)
      : ledger_{std::move(config)},
        offers_{ledger_, offers_follow_events},
        reviews_{ledger_, offers_follow_events},
        last_app_{last_app} {
    reviews_.note_queues();
  }

  const Ledger& ledger() const { return ledger_; }
  Offers& offers() { return offers_; }
  Reviews& reviews() { return reviews_; }
  const RecoveryGrace& recovery() const { return vigil_; }
  std::optional<QueueId> leaf_of(AppId app) const;
  bool has_containers(AppId app) const { return accounts_.at(app).has_containers; }
  /// As many of the first `apps` as can be explained without holding up offers for long.
  std::span<const AppId> affordable_to_explain(std::span<const AppId> apps) const;

  // Those that can refuse throw `Error`, and change nothing.
  void join(NodeId id, const wire::NodeSpec& spec, bool recalled);
  void set_condition(NodeId id, NodeCondition condition);
  void update_device(NodeId id, const wire::DeviceReport& report);
  void advise(NodeId id, wire::DeviceAdvice advice);
  void leave(NodeId id, bool forget);

  std::vector<std::string> reload(Config config, TimePoint now);
  void declare_label(std::string_view label, bool exclusive);
  void refresh();

  /// Opens an account, for the leaf to confirm or `close` to undo.
  Intake open(const Submission& submission, TimePoint now);
  void confirm(AppId app);
  /// Only an admin's revision is `privileged`.
  Revised revise(AppId app, const Revision& revision, bool privileged, TimePoint now);
  /// Frees all that the application holds.
  void close(AppId app);
  /// Offers the hosts that a job has just asked for before any others.
  void expect(const Adjustment& adjustment);
  /// `ended` is given if the task has run its course.
  /// Returns the leaf that has had it, unless it was released before.
  std::optional<QueueId> release(GrantId id, std::optional<TimePoint> ended = {});

  /// Returns whether the application must bind this grant before the next offer.
  bool commit(const NodeOffer& offer, const Proposal& proposal);
  void commit(const Plan& plan, TimePoint now);
  /// Works out when the gang's hold will be ready. That takes a look at all its nodes, so it is
  /// done once after many tasks have ended together.
  void time_gang_hold();
  bool is_gang_hold_stale() const { return gang_hold_stale_; }
  /// Before a review, so that no queue gains promises while it is losing tasks.
  void reconcile();
  /// After a review: spares, warns and evicts.
  void settle_preemptions(TimePoint now);
  /// Whether a round of YARN's preemption could do anything.
  bool has_use_for_round() const;
  void hold_round(std::span<const LeafReport> reports, TimePoint now);
  void note(const Turn::Step& step, const Pass& pass);
  void apply(const LeafReport& report);

  /// Tells a leaf what has been freed in it since it last heard. It need not know before its next
  /// turn.
  void pass_on_freed(Leaf& leaf);
  News take_news();

 private:
  struct Account {
    QueueId leaf = 0;
    bool confirmed = false;
    bool names_hosts = false;
    bool native = false;
    bool has_containers = false;
    bool waits_for_master = false;
    Lifetime lifetime;
    std::int64_t holdings = 0;  ///< Grants and reservations.
    DeviceWishes wishes;
    std::vector<Event> news;

    bool is_master(int priority) const { return has_containers && priority == master_priority; }
  };

  /// The request that a grant meets.
  struct Basis {
    int priority = 0;
    PartitionId asked_in = unlabelled;
    Locality level = Locality::any;
    bool last_resort = false;
  };

  bool is_listed(NodeId id) const { return id < ledger_.nodes().size() && ledger_.node(id).site; }
  void announce_site(NodeId id);
  void look_up_rack(NodeId id);
  /// A node that comes or goes changes what the short form of its name means.
  void look_up_namesakes(const std::string& host);
  void rebook(const Restored& restored, Intake& intake, TimePoint now);
  void tell(AppId app, Account& account, Event event);
  /// The node and devices for a proposed grant.
  Placement place(NodeId offered, const Proposal& proposal, const Account& account);
  void grant(Placement placement, const Charge& charge, const Basis& basis, TimePoint now);
  void revoke(GrantId id);
  Reservation unreserve(NodeId node);
  /// For a reservation that its leaf does not yet know to be gone.
  void evict_reservation(NodeId node);
  void note_freed(const Charge& charge, std::optional<NodeId> reserved_on);

  void start(const Plan& plan, TimePoint now);
  void nomination(const Plan& plan, TimePoint now);
  void drop_nomination(AppId app);
  /// Ends the reservation and every nomination that counts on the node as it was.
  void unsettle(NodeId node);
  void watch_for(NodeId node, bool expected);
  void on_room(NodeId node);
  void announce(Notices::Events events);

  Ledger ledger_;
  Offers offers_;
  Reviews reviews_;
  Notices notices_;
  RecoveryGrace vigil_;
  Packer packer_{ledger_};
  boost::unordered_flat_map<AppId, Account> accounts_;
  std::set<AppId> naming_hosts_;
  AppId last_app_;
  bool gang_hold_stale_ = false;
  std::vector<std::vector<Freed>> freed_;  ///< By leaf.
  std::vector<AppId> with_news_;
  News last_news_;  ///< For accounts that have been closed.
};

}  // namespace heddle
