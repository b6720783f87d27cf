#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "heddle/job.hpp"
#include "runtime/config/spark/settings.hpp"

namespace heddle::spark {

/// A job of Heddle's own whose tasks are shaped as Spark's executors. It has no master.
struct JobShape {
  std::uint32_t tasks = 1;
  Amounts each;
  Amounts max;
  std::vector<std::string> warnings;
};

/// Throws `Refusal` for whatever `make_plan` refuses.
JobShape shape_job(Settings& settings);

}  // namespace heddle::spark
