#include "runtime/config/spark/job_shape.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "protocol/model/amounts.hpp"
#include "runtime/config/spark/plan.hpp"
#include "runtime/config/spark/resource_keys.hpp"

namespace heddle::spark {

JobShape shape_job(Settings& settings) {
  const auto plan = make_plan(settings);
  // Dynamic allocation may start with no executor, but a job has no driver to ask for more.
  JobShape shape{.tasks = static_cast<std::uint32_t>(std::max<std::int64_t>(plan.executors, 1))};
  for (const auto& [name, amount] : plan.executor.resources) {
    shape.each[canonical_kind(name)] = static_cast<double>(amount);
  }
  shape.each[kind::cpus] = static_cast<double>(plan.executor.vcores);
  shape.each[kind::memory] = static_cast<double>(plan.executor.memory_mb);

  shape.warnings = settings.remarks_on_unread();
  for (const auto& warning : plan.warnings) {
    if (warning.subject == Warning::Subject::executor) shape.warnings.push_back(warning.message);
  }

  if (const auto cores = settings.count(cores_cap_key, 1)) {
    shape.max[kind::cpus] = static_cast<double>(*cores);
  }
  if (const auto gpus = settings.count(gpus_cap_key, 0)) {
    const auto gpu_kind = canonical_kind(gpu.yarn_name(settings));
    shape.max[gpu_kind] = static_cast<double>(*gpus);
    if (*gpus > 0 && !shape.each.contains(gpu_kind)) {
      shape.warnings.push_back(settings.located(
          fmt::format("{} caps the job's GPUs but asks for none; {} or --gpus does", gpus_cap_key,
                      amount_key(executor.spark_resources(), gpu.name))));
    }
  }
  return shape;
}

}  // namespace heddle::spark
