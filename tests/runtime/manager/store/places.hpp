#pragma once

#include <future>

#include "runtime/manager/election/election.hpp"
#include "runtime/manager/election/etcd_store.hpp"
#include "runtime/manager/store/key_value_store.hpp"
#include "runtime/sim/cluster/simulated_store.hpp"
#include "tests/cluster/etcd.hpp"

// Each kind of disk, as one manager after another would open it.
namespace heddle::testing {

using Values = std::vector<Frame>;

struct OnSqlite {
  static bool is_there() { return true; }

  KeyValueStore& reopen() {
    disk.reset();
    disk = open_sqlite_store(folder.path() / "store.db");
    return *disk;
  }

  TempFolder folder;
  std::shared_ptr<KeyValueStore> disk;
};

struct InSimulation {
  static bool is_there() { return true; }
  KeyValueStore& reopen() { return disk; }

  VirtualLoop loop{{}};
  SimulatedStore disk{loop};
};

struct OnEtcd {
  static bool is_there() { return has_etcd(); }

  /// Elects a new leader, whose lease is kept up. The last one is not told.
  KeyValueStore& reopen() {
    campaign.reset();
    const auto elected = std::make_shared<std::promise<std::int64_t>>();
    campaign.emplace(target, etcd::Member{}, "",
                     [elected, is_told = false](const auto& news) mutable {
                       if (news.term && !std::exchange(is_told, true))
                         elected->set_value(news.term->epoch());
                     });
    term =
        std::make_shared<etcd::Term>(elected->get_future().get(), std::chrono::nanoseconds::max());
    disk = etcd::open_store(target, term, {});
    return *disk;
  }

  std::string options;
  Sandbox sandbox;
  etcd::Target target = etcd::parse_target(start_etcd(sandbox, options));
  std::optional<etcd::Campaign> campaign;
  std::shared_ptr<etcd::Term> term;
  std::shared_ptr<KeyValueStore> disk;
};

inline Values all_on(KeyValueStore& disk) {
  Values values;
  disk.read([&](const Frame& value) { values.push_back(value); });
  return values;
}

inline Batch batch_of(const std::map<std::string, Frame>& values) {
  Batch batch;
  for (const auto& [key, value] : values) batch.put(key, value);
  return batch;
}

}  // namespace heddle::testing
