#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/job.hpp"
#include "runtime/config/spark/settings.hpp"

namespace heddle::spark {

inline constexpr const char* cores_cap_key = "spark.cores.max";
inline constexpr const char* gpus_cap_key = "spark.mesos.gpus.max";

struct Container {
  std::int64_t memory_mb = 0;
  std::int64_t vcores = 0;
  std::map<std::string, std::int64_t> resources{};  ///< By YARN's names, with no zeros.
};

/// A key that Spark accepts, and that does not do what it seems to.
struct Warning {
  enum class Subject : std::uint8_t { executor, master, cap };

  Subject subject = Subject::executor;
  std::string key;
  std::string message;
};

/// What Spark would ask of YARN.
struct Plan {
  Container executor;
  std::string_view master_role;  ///< "driver" in cluster mode, "am" in client mode.
  Container master;
  std::int64_t executors = 0;
  std::int64_t tasks_per_executor = 0;
  std::vector<Warning> warnings;
};

/// Throws `Refusal`.
Plan make_plan(Settings& settings);

/// A job of Heddle's own whose tasks are shaped as Spark's executors. It has no master.
struct JobShape {
  std::uint32_t tasks = 1;
  Amounts each;
  Amounts max;
  std::vector<std::string> warnings;
};

/// Throws `Refusal` for whatever `make_plan` refuses.
JobShape shape_job(Settings& settings);

// What `spark-plan --json` prints: one line each. Scripts rely on the fields' names.

std::string to_json_line(const Plan& plan);
std::string to_json_line(const Refusal& refusal);

}  // namespace heddle::spark
