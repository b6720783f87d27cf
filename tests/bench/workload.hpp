#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/model/allocation.hpp"
#include "protocol/model/config.hpp"
#include "protocol/wire/wire.hpp"

namespace heddle::bench {

/// A cluster and the applications that keep it full. docs/performance.md describes the three.
struct Workload {
  static constexpr std::uint32_t nodes_per_rack = 40;

  std::uint32_t nodes = 1000;
  std::uint32_t top_queues = 10;
  std::uint32_t applications = 100;
  std::uint32_t ticks = 40;
  std::uint32_t untimed_ticks = 0;  ///< The first of those.
  std::uint32_t smallest_batch = 20;
  std::uint32_t largest_batch = 60;
  bool prefers_hosts = false;
  bool as_deployed = false;  ///< Under Heddle's own rules, and with offers that follow events.
  std::string limit{};       ///< With that, a line of `heddle.toml` for every queue.
  bool has_gpus = false;     ///< And with them a second level of queues, and dominant shares.

  static std::optional<Workload> named(std::string_view name);

  Config config() const;
  static std::string host_of(std::uint32_t node) { return 'n' + std::to_string(node); }
  static std::string rack_of(std::uint32_t node) {
    return std::string{"/r"} += std::to_string(node / nodes_per_rack);
  }
  wire::NodeSpec node(std::uint32_t index) const;
  Submission submission(std::uint32_t application) const;
  Amounts container(std::uint32_t application) const;

 private:
  std::map<std::string, std::string> yarn_settings() const;
};

}  // namespace heddle::bench
