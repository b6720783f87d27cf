#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/config/spark/settings.hpp"

// How Spark spells its requests, and which spellings it refuses.
namespace heddle::spark {

/// One of the three kinds of container that Spark asks for.
struct Role {
  std::string_view name;
  std::string_view prefix;  ///< Of its memory and cores.
  double default_heap_mb = 1024;
  /// Whether it has `resource.NAME.amount` and the keys that tune its overhead.
  bool is_spark_process = true;

  std::string key(std::string_view suffix) const;
  /// spark.ROLE.resource.
  std::string spark_resources() const;
  /// spark.yarn.ROLE.resource.
  std::string yarn_resources() const;
};

inline constexpr Role executor{"executor", "spark.executor."};
inline constexpr Role driver{"driver", "spark.driver."};
inline constexpr Role am{"am", "spark.yarn.am.", 512, false};
inline constexpr std::array roles{executor, driver, am};

inline constexpr std::string_view task_resources = "spark.task.resource.";

/// A resource that Spark itself passes on to YARN.
struct Device {
  std::string_view name;
  std::string_view rename_key;

  std::string yarn_name(Settings& settings) const;
};

inline constexpr Device gpu{"gpu", "spark.yarn.resourceGpuDeviceName"};
inline constexpr Device fpga{"fpga", "spark.yarn.resourceFpgaDeviceName"};
inline constexpr std::array devices{gpu, fpga};

std::string amount_key(std::string_view prefix, std::string_view name);

/// The NAME of every key that reads `prefix` NAME.amount.
std::vector<std::string> names_under(const Settings& settings, std::string_view prefix);

/// Refuses a `.count`, a resource with no amount, and a YARN name for what has a key of its own.
void check_resource_keys(Settings& settings);

}  // namespace heddle::spark
