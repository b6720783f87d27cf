#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "protocol/model/allocation.hpp"
#include "runtime/base/loop/virtual_loop.hpp"

namespace heddle {

class Leaf;
class Ledger;
namespace manager {
struct Actors;
}

/// An outside owner of applications, as YARN's application masters are. It asks for containers
/// and hears of grants, and runs nothing. Each call settles the loop; refusals throw `Error`.
class OutsideOwner {
 public:
  using Listener = std::function<void(AppId, std::vector<Event>)>;

  OutsideOwner(VirtualLoop& loop, const manager::Actors& actors, Listener listener);
  OutsideOwner(const OutsideOwner&) = delete;
  OutsideOwner& operator=(const OutsideOwner&) = delete;
  ~OutsideOwner();

  void declare_label(const std::string& label, bool exclusive);
  Admission submit(Submission submission);
  void ask(AppId app, std::vector<Ask> asks);
  void blacklist(AppId app, std::vector<std::string> add, std::vector<std::string> remove);
  void release(std::vector<GrantId> grants);
  void finish(AppId app);
  /// Has the root hold one round of YARN's preemption.
  void preempt();

 private:
  struct Handles;

  void call(auto message);

  VirtualLoop& loop_;
  std::unique_ptr<Handles> handles_;
};

/// Shows the ledger and every leaf's books, as they stand once the loop has settled.
void audit(VirtualLoop& loop, const manager::Actors& actors,
           std::function<void(const Ledger&)> on_ledger, std::function<void(const Leaf&)> on_leaf);

}  // namespace heddle
