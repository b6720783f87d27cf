#pragma once

#include <map>
#include <tuple>

#include "protocol/allocation.hpp"
#include "protocol/yarn/master.pb.h"
#include "runtime/yarn/manager/cluster_view.hpp"

namespace heddle::yarn {

/// Turns one master's requests into asks. YARN tells requests apart by priority, id and size, and
/// the queues by priority alone, so each kind of request gets a priority of its own, in order.
class AskBook {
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
  static void add_places(Page& page, const ClusterView& view, Ask& ask);

  std::map<Kind, int> priorities_;
  std::map<std::int32_t, int> kinds_by_priority_;
  std::map<int, Page> pages_;
  std::size_t places_ = 0;
};

}  // namespace heddle::yarn
