#pragma once

#include <filesystem>
#include <string>
#include <vector>

// `heddle store export`, `import` and `status`. They throw `Error`.
namespace heddle {

namespace etcd {
struct Roster;
}

/// One or the other.
struct StorePlace {
  std::filesystem::path state;
  std::string url;
};

struct Transferred {
  std::size_t jobs = 0;
  std::size_t nodes = 0;
  std::size_t tokens = 0;
  std::vector<std::string> advice;
};

/// A lone manager must be stopped. Those over etcd may go on.
Transferred export_store(const StorePlace& from, const std::filesystem::path& file);
/// All or nothing, and only where there is no cluster yet.
Transferred import_store(const StorePlace& to, const std::filesystem::path& file);
etcd::Roster read_roster(const std::string& url);

}  // namespace heddle
