#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "actors/queue/node_book.hpp"
#include "actors/queue/queue_tree.hpp"

namespace heddle {

inline constexpr std::string_view labels_are_off =
    "labels are off (labels_enabled, or yarn.node-labels.enabled in YARN's files)";

/// Every node's free resources and every queue's use and limits. Only the root writes it, and a
/// leaf reads it only during its turn.
class Ledger {
 public:
  explicit Ledger(std::shared_ptr<const Config> config);

  const Config& config() const { return *config_; }
  bool follows_yarn() const { return config_->rules == Rules::yarn; }
  const Kinds& kinds() const { return kinds_; }
  /// Its total is the whole cluster's.
  const Calculator& calculator() const { return calculator_; }

  const QueueTree& queues() const { return queues_; }
  const Share& share(QueueId queue, PartitionId id) const { return queues_[queue].shares[id]; }
  std::span<const Partition> partitions() const { return partitions_; }
  std::optional<PartitionId> find_partition(std::string_view label) const;

  std::span<const NodeBook> nodes() const { return nodes_; }
  const NodeBook& node(NodeId id) const { return nodes_[id]; }
  std::optional<NodeId> find_node(const Place& host) const;
  std::int64_t node_count() const { return node_count_; }
  /// Of each kind, the most that any one node has.
  const Resource& largest_node() const { return largest_node_; }

  /// Grows whenever nodes come, go, change size, open or close.
  std::uint64_t edition() const { return edition_; }
  /// That of the latest grant.
  std::uint64_t last_serial() const { return last_serial_; }

  // These leave the queues' limits stale. Those that can refuse throw `Error` and change nothing.
  void reconfigure(std::shared_ptr<const Config> config);
  void declare_label(std::string_view label, bool exclusive);
  void join(NodeId id, const wire::NodeSpec& spec);
  void update_device(NodeId id, const wire::DeviceReport& report);
  /// Takes an empty node out of the totals, and with `forget` off the list.
  void leave(NodeId id, bool forget);

  bool is_stale() const { return stale_; }
  void refresh();
  /// Makes room in the books for a label and for kinds that a job expects some node to bring.
  void anticipate(std::string_view label, const Amounts& kinds);
  /// The same for a job that was in an earlier manager's books, whatever it takes.
  void recall(const JobSpec& job);

  void set_condition(NodeId id, NodeCondition condition);
  void advise(NodeId id, wire::DeviceAdvice advice) {
    nodes_[id].devices.advise(std::move(advice));
  }
  /// Puts a node whose agent names no rack where the configuration does. Returns whether it moved.
  bool look_up_rack(NodeId id);
  void note_claim(QueueId leaf, PartitionId id, const Claim& claim) {
    if (auto& noted = queues_[leaf].shares[id].claim; noted.app != 0 || claim.app != 0)
      noted = claim;
  }
  void count_application(QueueId leaf, int change);
  void add_pending(QueueId leaf, PartitionId id, std::int64_t containers, const Resource& amount);

  const Hold& grant(NodeId id, const Charge& charge, const DeviceWishes& wishes);
  /// For a task that runs already, so it need not fit.
  const Hold& rebook(NodeId id, const Charge& charge, std::vector<DeviceShare> devices);
  /// Nothing, if it has been released before.
  std::optional<Charge> release(GrantId id);
  void reserve(NodeId id, const Reservation& reservation, const DeviceWishes& wishes);
  Reservation unreserve(NodeId id);

 private:
  PartitionId add_partition(std::string_view label);
  void add_configured_partitions();
  const Hold& hold(NodeId id, const Charge& charge, std::vector<DeviceShare> devices);
  void add_used(const Charge& charge, const Resource& amount);
  void add_reserved(const Charge& charge, const Resource& amount);
  void resize(NodeBook& node, const Resource& total);

  std::shared_ptr<const Config> config_;
  Kinds kinds_;
  Calculator calculator_;
  QueueTree queues_;
  std::vector<Partition> partitions_;
  std::vector<NodeBook> nodes_;
  std::map<std::string, NodeId, std::less<>> node_ids_;
  std::int64_t node_count_ = 0;
  Resource largest_node_;
  std::uint64_t last_serial_ = 0;
  std::uint64_t edition_ = 0;
  bool stale_ = true;
};

}  // namespace heddle
