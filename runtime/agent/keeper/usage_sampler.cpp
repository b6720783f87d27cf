#include "runtime/agent/keeper/usage_sampler.hpp"

#include <sstream>

#include <fmt/format.h>
#include <unistd.h>

#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

using std::chrono::microseconds;
using std::chrono::seconds;

constexpr std::int64_t kib = 1024;

microseconds span_of(const timeval& time) {
  return seconds{time.tv_sec} + microseconds{time.tv_usec};
}

}  // namespace

void UsageSampler::add_ended(const rusage& usage) {
  ended_cpu_ += span_of(usage.ru_utime) + span_of(usage.ru_stime);
  peak_kib_ = std::max(peak_kib_, usage.ru_maxrss);
}

void UsageSampler::look_at(std::span<const Process> living) {
  std::int64_t ticks = 0;
  std::int64_t own_pages = 0;
  std::int64_t most_shared_pages = 0;  // Libraries and shared memory are mostly the same for all.
  for (const auto& process : living) {
    ticks += static_cast<std::int64_t>(process.cpu_ticks);
    std::int64_t mapped = 0;
    std::int64_t resident = 0;
    std::int64_t shared = 0;
    std::istringstream{read_kernel_file(fmt::format("/proc/{}/statm", process.pid))} >> mapped >>
        resident >> shared;
    own_pages += resident - shared;
    most_shared_pages = std::max(most_shared_pages, shared);
  }
  seen_cpu_ =
      std::max(seen_cpu_, ended_cpu_ + microseconds{seconds{ticks}} / ::sysconf(_SC_CLK_TCK));
  peak_kib_ = std::max(peak_kib_, (own_pages + most_shared_pages) * ::getpagesize() / kib);
}

Consumption UsageSampler::reading() const {
  return {std::chrono::round<std::chrono::milliseconds>(std::max(ended_cpu_, seen_cpu_)),
          (peak_kib_ + kib - 1) / kib};
}

}  // namespace heddle::keeper
