#pragma once

#include <span>

#include <sys/resource.h>

#include "heddle/job.hpp"
#include "runtime/agent/keeper/processes.hpp"

namespace heddle::keeper {

/// Measures what one attempt's processes use. The kernel knows each one's own peak exactly; what
/// they hold together is seen only at the moments that they are looked at.
class UsageSampler {
 public:
  void add_ended(const rusage& usage);
  void look_at(std::span<const Process> living);

  Consumption reading() const;

 private:
  std::chrono::microseconds ended_cpu_{0};
  std::chrono::microseconds seen_cpu_{0};  ///< At the last look, with that of the ended.
  std::int64_t peak_kib_ = 0;
};

}  // namespace heddle::keeper
