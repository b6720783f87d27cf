#include "runtime/config/spark/plan.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include <fmt/core.h>
#include <fmt/format.h>

#include "protocol/model/amounts.hpp"
#include "runtime/config/spark/resource_keys.hpp"

namespace heddle::spark {
namespace {

using Subject = Warning::Subject;
using Resources = decltype(Container::resources);

constexpr double least_executor_heap_mb = 450;
constexpr double default_overhead_factor = 0.1;
constexpr double default_least_overhead_mb = 384;
constexpr double most_memory_mb = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t default_executors = 2;

Subject subject_of(const Role& role) {
  return role.name == executor.name ? Subject::executor : Subject::master;
}

class Planner {
 public:
  explicit Planner(Settings& settings) : settings_{settings} {}

  Plan plan() {
    check_resource_keys(settings_);
    Plan plan{.executor = executor_container()};
    const bool cluster = in_cluster_mode();
    plan.master_role = cluster ? driver.name : am.name;
    plan.master = cluster ? driver_container() : am_container();
    plan.executors = executor_count();
    plan.tasks_per_executor = tasks_per_executor(plan.executor.vcores);
    warn_of_caps();
    plan.warnings = std::move(warnings_);
    return plan;
  }

 private:
  void warn_if_set(Subject subject, const std::string& key, std::string_view quirk) {
    if (!settings_.has(key)) return;
    warnings_.push_back({subject, key, settings_.located(fmt::format("{} {}", key, quirk))});
  }

  bool in_cluster_mode() {
    const std::string key = "spark.submit.deployMode";
    const auto mode = settings_.text(key).value_or("client");
    if (mode != "client" && mode != "cluster") throw settings_.bad_value(key, "client or cluster");
    return mode == "cluster";
  }

  Container executor_container() {
    const auto key = executor.key("memory");
    const auto heap = heap_mb(executor);
    // Spark takes a bare number as MiB for the request, and as bytes for its own minimum.
    if (const auto text = settings_.text(key); text && std::isdigit(text->back()) != 0) {
      throw settings_.bad_value(key, fmt::format("written with a suffix, such as {}m", *text));
    }
    if (heap < least_executor_heap_mb) {
      throw settings_.bad_value(key, fmt::format("at least {}m", least_executor_heap_mb));
    }
    const auto off_heap = off_heap_mb();
    return container(executor, executor, off_heap + python_mb());
  }

  Container driver_container() {
    auto ignored = settings_.keys_under(am.yarn_resources());
    for (const auto* suffix : {"memory", "memoryOverhead", "cores"})
      ignored.push_back(am.key(suffix));
    for (const auto& key : ignored) {
      warn_if_set(Subject::master, key,
                  "is ignored in cluster mode, where the driver's keys size the master");
    }
    return container(driver, driver);
  }

  Container am_container() {
    // The driver gets no container, but spark-submit checks these all the same.
    heap_mb(driver);
    vcores(driver);
    for (const auto& key : settings_.keys_under(driver.yarn_resources())) {
      warn_if_set(Subject::master, key,
                  "is ignored in client mode, where the driver is outside the cluster");
    }
    for (const auto& device : devices) {
      const auto key = amount_key(driver.spark_resources(), device.name);
      if (settings_.count(key, 0).value_or(0) == 0) continue;
      warn_if_set(Subject::master, key,
                  "goes to the application master in client mode, where it idles");
    }
    return container(am, driver);
  }

  Container container(const Role& role, const Role& devices_of, double extra_mb = 0) {
    const auto heap = heap_mb(role);
    const auto memory = heap + overhead_mb(role, heap) + extra_mb;
    if (memory > most_memory_mb) {
      throw settings_.refusal(
          Fault::bad_value, {role.key("memory")},
          fmt::format("{} and what Spark adds to it come to more than {} MiB, where Spark's "
                      "request overflows; ask for less",
                      role.key("memory"), most_memory_mb));
    }
    Container result{static_cast<std::int64_t>(memory), vcores(role), yarn_resources(role)};
    add_devices(result.resources, devices_of);
    return result;
  }

  std::int64_t vcores(const Role& role) {
    return settings_.count(role.key("cores"), 1).value_or(1);
  }

  double heap_mb(const Role& role) {
    const auto heap = settings_.megabytes(role.key("memory")).value_or(role.default_heap_mb);
    if (heap == 0) throw settings_.bad_value(role.key("memory"), "a size above zero, such as 1g");
    return heap;
  }

  double overhead_mb(const Role& role, double heap) {
    auto overhead = settings_.megabytes(role.key("memoryOverhead"));
    auto factor = default_overhead_factor;
    auto least = default_least_overhead_mb;
    if (role.is_spark_process) {
      const auto old_key = fmt::format("spark.yarn.{}.memoryOverhead", role.name);
      if (!overhead) overhead = settings_.megabytes(old_key);
      const auto factor_key = role.key("memoryOverheadFactor");
      factor = settings_.decimal(factor_key).value_or(factor);
      if (factor <= 0) throw settings_.bad_value(factor_key, "above zero");
      least = settings_.megabytes(role.key("minMemoryOverhead")).value_or(least);
    }
    return overhead.value_or(std::max(std::floor(factor * heap), least));
  }

  double off_heap_mb() {
    const std::string key = "spark.memory.offHeap.size";
    const std::string enabled = "spark.memory.offHeap.enabled";
    const auto size = settings_.megabytes(key, "b").value_or(0);
    if (!settings_.is_on(enabled)) {
      warn_if_set(Subject::executor, key, fmt::format("is ignored without {}", enabled));
      return 0;
    }
    if (size == 0) {
      throw settings_.refusal(Fault::bad_value, {key},
                              fmt::format("{} is on, so set {} to at least 1m", enabled, key));
    }
    return size;
  }

  double python_mb() {
    const std::string key = "spark.executor.pyspark.memory";
    const auto size = settings_.megabytes(key).value_or(0);
    if (settings_.is_on("spark.yarn.isPython")) return size;
    warn_if_set(Subject::executor, key,
                "is ignored without spark.yarn.isPython, which spark-submit sets for a Python job");
    return 0;
  }

  Resources yarn_resources(const Role& role) {
    Resources resources;
    for (const auto& name : names_under(settings_, role.yarn_resources())) {
      const auto key = amount_key(role.yarn_resources(), name);
      const auto [amount, in_fractions] = settings_.quantity(key).value();
      if (amount > 0) resources[name] = amount;
      if (!in_fractions) continue;
      warn_if_set(subject_of(role), key,
                  fmt::format("comes to {}, since m, u and n mean milli, micro and nano", amount));
    }
    return resources;
  }

  void add_devices(Resources& resources, const Role& role) {
    for (const auto& device : devices) {
      const auto amount = settings_.count(amount_key(role.spark_resources(), device.name), 0);
      if (amount > 0) resources[device.yarn_name(settings_)] = *amount;
    }
    for (const auto& name : names_under(settings_, role.spark_resources())) {
      const auto key = amount_key(role.spark_resources(), name);
      const auto yarn_key = amount_key(role.yarn_resources(), name);
      settings_.count(key, 0);
      if (std::ranges::count(devices, name, &Device::name) > 0 || settings_.has(yarn_key)) continue;
      warn_if_set(subject_of(role), key,
                  fmt::format("is never requested from the cluster; set {} as well", yarn_key));
    }
  }

  std::int64_t executor_count() {
    const auto instances = executor.key("instances");
    const std::string dynamic = "spark.dynamicAllocation.";
    if (!settings_.is_on(dynamic + "enabled")) {
      return settings_.count(instances, 1).value_or(default_executors);
    }
    std::int64_t initial = 0;
    for (const auto& key : {instances, dynamic + "initialExecutors", dynamic + "minExecutors"}) {
      initial = std::max(initial, settings_.count(key, 0).value_or(0));
    }
    if (const auto key = dynamic + "maxExecutors";
        settings_.count(key, 0).value_or(initial) < initial) {
      throw settings_.bad_value(key,
                                fmt::format("at least the {} executors at the start", initial));
    }
    return initial;
  }

  std::int64_t tasks_per_executor(std::int64_t cores) {
    const std::string cpus_key = "spark.task.cpus";
    const auto cpus = static_cast<double>(settings_.count(cpus_key, 1).value_or(1));
    auto most = tasks_within(cpus_key, cpus, executor.key("cores"), cores);
    for (const auto& name : names_under(settings_, task_resources)) {
      const auto key = amount_key(task_resources, name);
      const auto each = settings_.decimal(key).value();
      if (each < 0 || (each > 0.5 && each != std::floor(each))) {
        throw settings_.bad_value(key, "a whole number, or a fraction from 0 to 0.5");
      }
      if (each == 0) continue;
      const auto held_key = amount_key(executor.spark_resources(), name);
      const auto held = settings_.count(held_key, 0).value_or(0);
      most = std::min(most, tasks_within(key, each, held_key, held));
    }
    return static_cast<std::int64_t>(most);
  }

  double tasks_within(const std::string& task_key, double each, const std::string& executor_key,
                      std::int64_t held) const {
    const auto whole = static_cast<double>(held);
    if (each > whole) {
      throw settings_.refusal(Fault::task_exceeds_executor, {task_key, executor_key},
                              fmt::format("{} is {}, but an executor has {}; lower it, or raise {}",
                                          task_key, each, held, executor_key));
    }
    // A fraction never straddles two devices.
    return each < 1 ? whole * std::floor(1 / each) : std::floor(whole / each);
  }

  void warn_of_caps() {
    settings_.count(cores_cap_key, 1);  // spark-submit checks it, whatever the cluster.
    for (const auto* key : {gpus_cap_key, cores_cap_key}) {
      warn_if_set(Subject::cap, key,
                  "is ignored by Spark on YARN; 'heddle submit --spark-conf' honours it");
    }
  }

  Settings& settings_;
  std::vector<Warning> warnings_;
};

}  // namespace

Plan make_plan(Settings& settings) { return Planner{settings}.plan(); }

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
