#include "runtime/manager/validation.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>
#include <unordered_set>

#include <fmt/format.h>

#include "actors/application/output_files.hpp"
#include "protocol/model/allocation.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/container_command.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/process_text.hpp"
#include "protocol/model/signals.hpp"
#include "protocol/model/text.hpp"
#include "runtime/manager/context_checks.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

void check_length(std::string_view what, std::string_view name) {
  if (name.size() <= limits::name_bytes) return;
  throw Error{
      fmt::format("the {} {} is longer than {} bytes", what, quote(name), limits::name_bytes)};
}

void check_host(std::string_view name) {
  check_name("host", name);
  if (name.starts_with('/')) {
    throw Error{fmt::format("{} cannot name a host: only racks begin with a slash", quote(name))};
  }
}

void check_amount(std::string_view kind, double amount) {
  if (amount >= 0 && amount <= limits::amount) return;
  throw Error{fmt::format("an amount of {} must be from 0 to {}, not {}", quote(kind),
                          limits::amount, amount)};
}

Amounts canonical(const Amounts& amounts) {
  Amounts result;
  for (const auto& [kind, amount] : amounts) {
    check_name("resource", kind);
    check_amount(kind, amount);
    if (!result.emplace(canonical_kind(kind), amount).second) {
      throw Error{fmt::format("the resource {} is given twice", quote(canonical_kind(kind)))};
    }
  }
  return result;
}

/// Moves the kinds that have a field of their own out of `resources`.
void gather_amounts(JobSpec& job) {
  job.resources = canonical(job.resources);
  job.max = canonical(job.max);
  const auto take = [&](const char* kind, bool is_set) -> std::optional<double> {
    const auto entry = job.resources.extract(kind);
    if (!entry) return std::nullopt;
    if (is_set) throw Error{fmt::format("the resource {} is given twice", quote(kind))};
    return entry.mapped();
  };
  if (const auto cpus = take(kind::cpus, job.cpus.has_value())) job.cpus = cpus;
  if (const auto gpus = take(kind::gpu, job.gpus != 0)) job.gpus = *gpus;
  if (const auto memory = take(kind::memory, job.memory_mb.has_value())) {
    job.memory_mb = std::llround(std::ceil(*memory));
  }
}

/// Every cluster has the four built-in kinds, whether or not a task asks for them.
void check_kinds(const JobSpec& job) {
  std::set<std::string_view> kinds{kind::memory, kind::cpus, kind::gpu, kind::fpga};
  for (const auto& [name, amount] : job.resources) {
    if (amount > 0) kinds.insert(name);
  }
  for (const auto& [name, amount] : job.max) kinds.insert(name);
  if (kinds.size() <= limits::resource_kinds) return;
  throw Error{fmt::format(
      "a cluster has at most {} kinds of resource, and the job needs {}, counting memory, CPUs, "
      "GPUs and FPGAs; ask for fewer kinds",
      limits::resource_kinds, kinds.size())};
}

void check_amounts(const JobSpec& job) {
  check_kinds(job);
  check_amount(kind::cpus, job.cpus.value_or(0));
  check_amount(kind::memory, static_cast<double>(job.memory_mb.value_or(0)));
  check_amount(kind::gpu, job.gpus);
  if (job.gpus > 1 && job.gpus != std::floor(job.gpus)) {
    throw Error{fmt::format("a task takes whole GPUs or a part of one, not {}", job.gpus)};
  }
  for (const auto& [kind, amount] : job.resources) {
    if (amount == std::floor(amount)) continue;
    throw Error{fmt::format("only CPUs and GPUs come in fractions, so {} of {} cannot be had",
                            amount, quote(kind))};
  }
  if (!job.gpu_model.empty() && job.gpus == 0) {
    throw Error{"--gpu-model needs --gpus, to say how many"};
  }
}

void check_hosts(const JobSpec& job) {
  std::unordered_set<std::string_view> distinct;
  const auto check_each = [&](const std::vector<std::string>& hosts) {
    for (const auto& host : hosts) {
      if (distinct.size() > limits::hosts_per_job) return;
      if (distinct.insert(host).second) check_host(host);
    }
  };
  check_each(job.prefer);
  for (const auto& shard : job.each) check_each(shard.hosts);
  for (const auto& place : job.avoid) check_name("host or rack", place);
  for (const auto& place : job.require) check_name("host or rack", place);
  if (distinct.size() + job.avoid.size() + job.require.size() > limits::hosts_per_job) {
    throw Error{fmt::format("a job may name at most {} hosts", limits::hosts_per_job)};
  }
}

void check_warning(const JobSpec& job) {
  if (job.signal != 0) check_signal(job.signal);
  if (job.grace && (job.grace->count() < 0 || *job.grace > limits::time_limit)) {
    throw Error{
        fmt::format("a grace period must be from 0 to {}", format_duration(limits::time_limit))};
  }
}

std::size_t checked_size(std::string_view text) {
  refuse_nul(text);
  return text.size() + 1;
}

void check_command(const JobSpec& job) {
  if (job.command.empty() || job.command.front().empty()) throw Error{"the job has no command"};
  std::size_t bytes = checked_size(job.cwd) + checked_size(job.bitstream);
  std::size_t slots = 1;
  for (const auto& word : job.command) {
    bytes += checked_size(word);
    for (auto at = word.find("{}"); at != std::string::npos; at = word.find("{}", at + 2)) ++slots;
  }
  for (const auto& [name, value] : job.env) {
    if (name.empty() || name.find('=') != std::string::npos) {
      throw Error{fmt::format("{} cannot name an environment variable", quote(name))};
    }
    bytes += checked_size(name) + checked_size(value);
  }
  std::size_t longest = 0;
  for (const auto& shard : job.each) longest = std::max(longest, checked_size(shard.argument));
  if (bytes + slots * longest > limits::command_bytes) {
    throw Error{fmt::format("a task's arguments and environment may take at most {} MiB",
                            limits::command_bytes / limits::mib)};
  }
}

void check_streams(const JobSpec& job) {
  if (!job.output.empty()) check_output_pattern(job.output);
  if (job.input != Input::nothing && job.tasks > 1) {
    throw Error{fmt::format("only a job of one task can have a terminal or input, and this has {}",
                            job.tasks)};
  }
  if (job.input == Input::terminal && !job.output.empty()) {
    throw Error{"what a terminal shows is not kept; leave out --output or --pty"};
  }
}

}  // namespace

void check_time_limit(std::chrono::milliseconds limit) {
  if (limit.count() >= 0 && limit <= limits::time_limit) return;
  throw Error{
      fmt::format("a time limit must be from 0 to {}", format_duration(limits::time_limit))};
}

TaskSet validate(std::vector<TaskRange> tasks, const JobSummary& job) {
  for (const auto& [first, last] : tasks) {
    if (first > last)
      throw Error{fmt::format("the range of tasks {}-{} is backwards", first, last)};
    if (last < job.counts.total) continue;
    throw Error{fmt::format("job {} has no task {}; it has {}, counted from 0", job.id, last,
                            job.counts.total)};
  }
  return TaskSet::of(std::move(tasks));
}

void check_request(const channel::Call& call) {
  if (const auto* open = std::get_if<channel::Open>(&call.request)) {
    check_command({.command = open->command, .env = {{"TERM", open->terminal_type}}});
  }
  const auto* feed = std::get_if<channel::Feed>(&call.request);
  if (feed != nullptr && feed->bytes.size() > limits::output_chunk_bytes) {
    throw Error{
        fmt::format("input goes in pieces of at most {} bytes", limits::output_chunk_bytes)};
  }
}

void check_name(std::string_view what, std::string_view name) {
  check_length(what, name);
  if (!name.empty() && name != anywhere && printable(name) == name &&
      name.find_first_of(" ,") == std::string_view::npos) {
    return;
  }
  throw Error{fmt::format("{} cannot name a {}: use no spaces, commas or control characters",
                          quote(name), what)};
}

JobSpec validate(JobSpec job) {
  const auto tasks = job.each.empty() ? job.tasks : job.each.size();
  if (tasks == 0 || tasks > limits::tasks_per_job) {
    throw Error{fmt::format("a job has from 1 to {} tasks, not {}", limits::tasks_per_job, tasks)};
  }
  if (job.gang && tasks > limits::tasks_per_gang) {
    throw Error{fmt::format("a gang has at most {} tasks, not {}", limits::tasks_per_gang, tasks)};
  }
  if (job.retries > limits::retries) {
    throw Error{fmt::format("a task has at most {} retries, not {}", limits::retries, job.retries)};
  }
  check_time_limit(job.time_limit);
  job.tasks = static_cast<std::uint32_t>(tasks);

  gather_amounts(job);
  check_amounts(job);
  check_warning(job);
  check_hosts(job);
  check_command(job);
  check_streams(job);
  check_context(job);
  if (!job.image.empty()) check_image(job.image, job.command);

  if (job.name.empty()) {
    job.name = fs::path{job.command.front()}.filename().string().substr(0, limits::name_bytes);
  }
  check_length("job name", job.name);
  check_length("key", job.key);
  check_length("GPU model", job.gpu_model);
  if (!job.label.empty()) check_name("label", job.label);
  if (!job.bitstream.empty()) {
    job.bitstream = (fs::path{job.cwd} / job.bitstream).lexically_normal().string();
  }
  return job;
}

wire::NodeSpec validate(wire::NodeSpec node) {
  check_host(node.name);
  if (!node.address.empty()) check_host(node.address);
  if (!node.rack.empty()) check_name("rack", node.rack);
  if (!node.label.empty()) check_name("label", node.label);
  node.resources = canonical(node.resources);

  if (node.devices.size() > limits::devices_per_node) {
    throw Error{fmt::format("a node may have at most {} devices", limits::devices_per_node)};
  }
  std::set<std::string_view> ids;
  for (const auto& device : node.devices) {
    check_name("device", device.id);
    check_name("type of device", device.type);
    if (!ids.insert(device.id).second) {
      throw Error{fmt::format("two devices have the id {}", quote(device.id))};
    }
    if (node.resources.contains(device.type)) {
      throw Error{fmt::format("{} is both a type of device and a counted resource; offer one",
                              quote(device.type))};
    }
  }
  return node;
}

}  // namespace heddle
