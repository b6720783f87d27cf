#include "runtime/agent/keeper/oom.hpp"

#include <string_view>
#include <tuple>

#include <fcntl.h>
#include <unistd.h>

#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

void adjust_oom_score(std::string_view adjustment) noexcept {
  const Descriptor file{::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)};
  std::ignore = ::write(file.get(), adjustment.data(), adjustment.size());
}

}  // namespace

void shield_from_oom_killer() { adjust_oom_score("-900"); }

// 1000 counts as all the memory that there is, so no task within a limit can score higher.
void expose_to_oom_killer(bool has_memory_limit) noexcept {
  adjust_oom_score(has_memory_limit ? "0" : "1000");
}

std::int64_t oom_kills_on_node() { return counter_in("/proc/vmstat", "oom_kill"); }

}  // namespace heddle::keeper
