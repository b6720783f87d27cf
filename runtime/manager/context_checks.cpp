#include "runtime/manager/context_checks.hpp"

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/process_text.hpp"
#include "protocol/model/task_context.hpp"

namespace heddle {
namespace {

constexpr std::uint32_t widest_umask = 0777;

void check_script(const ScriptCopy& script, std::size_t words) {
  check_script_size(script.text);
  refuse_nul(script.path);
  if (!script.path.starts_with('/') || script.path.size() > limits::path_bytes) {
    throw Error{fmt::format("a script's path must be absolute and of at most {} bytes, unlike {}",
                            limits::path_bytes, quote(script.path))};
  }
  if (script.argument >= words) {
    throw Error{fmt::format("the script is said to be word {} of a command that has {}, from 0",
                            script.argument, words)};
  }
}

}  // namespace

void check_script_size(std::string_view text) {
  if (text.size() <= limits::script_bytes) return;
  throw Error{fmt::format("a job's script may take at most {} MiB; call it from a short script",
                          limits::script_bytes / limits::mib)};
}

void check_context(const JobSpec& job) {
  if (job.script) check_script(*job.script, job.command.size());
  if (job.umask && *job.umask > widest_umask)
    throw Error{fmt::format("a umask must be from 0 to 0777, not 0{:o}", *job.umask)};
  for (const auto& [name, value] : job.soft_limits) {
    if (std::ranges::count(limit_kinds, name, &LimitKind::name) == 0) {
      throw Error{
          fmt::format("{} is no soft limit; use a name such as stack or nofile", quote(name))};
    }
    if (value < -1) {
      throw Error{fmt::format("the soft limit {} must be 0 or more, or -1 for none", quote(name))};
    }
  }
}

}  // namespace heddle
