#pragma once

#include <map>
#include <tuple>

#include "protocol/model/allocation.hpp"
#include "protocol/yarn/master.pb.h"
#include "runtime/gateways/yarn/manager/cluster_view.hpp"

namespace heddle::yarn {

/// Turns one master's requests into asks. YARN tells requests apart by priority, id and size, and
/// the queues by priority alone, so each kind of request gets a priority of its own, in order.
class AskTable {
 public:
  /// What a container must echo of the request that it answers.
  struct Kind {
    std::int32_t priority = 0;
    std::int64_t request_id = 0;
    Amounts size;
    bool operator<(const Kind& other) const {
      return std::tie(priority, request_id, size) <
             std::tie(other.priority, other.request_id, other.size);
    }
  };

  /// Throws `Error`.
  std::vector<Ask> translate(const pb::Allocate& request, const ClusterView& view);
  /// Null unless an ask has had that priority.
  const Kind* kind_at(int priority) const;

 private:
  struct Page {
    Kind kind;
    std::map<std::string, Ask::Count> places;  ///< As the master last wrote them, less the zeros.
    std::set<std::string> told;                ///< The hosts and racks of the last ask.
  };

  int priority_for(Kind kind);
  void write(Page& page, const pb::ResourceRequest& request);
  /// How many containers it wants at each node and rack.
  static std::map<std::string, std::int64_t> counts_of(const Page& page, const ClusterView& view);
  /// The pages whose hosts mean other nodes or racks than when they were last told.
  std::set<int> outdated(const ClusterView& view);
  static void add_places(Page& page, const ClusterView& view, Ask& ask);

  std::map<Kind, int> priorities_;
  std::map<std::int32_t, int> kinds_by_priority_;
  std::map<int, Page> pages_;
  std::size_t places_ = 0;
  std::size_t hosts_hash_ = 0;  ///< Of the last view.
};

}  // namespace heddle::yarn
