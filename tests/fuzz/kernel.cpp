// Files of /proc and /sys.
#include "devices/plugins/amd.hpp"
#include "runtime/agent/keeper/cgroups/hierarchy.hpp"
#include "runtime/daemon/this_machine.hpp"
#include "tests/fuzz/target.hpp"

namespace heddle::fuzz {
namespace {

struct KernelFile {
  std::string_view path;
  std::string seed;
};

using Tree = std::vector<KernelFile>;

/// Gives each file its part of the input.
void plant(const Tree& tree, std::string_view input) {
  const auto parts = parts_of(input, tree.size());
  for (std::size_t at = 0; at < tree.size(); ++at) scratch_file(tree[at].path, parts[at]);
}

std::string seed_of(const Tree& tree) {
  std::vector<std::string> parts;
  for (const auto& file : tree) parts.push_back(file.seed);
  return joined(parts);
}

const Tree amd_tree{
    {"kfd/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0\nmax_engine_clk_ccompute 1\n"},
    {"kfd/nodes/1/properties",
     "cpu_cores_count 0\nsimd_count 4\ndrm_render_minor 128\nlocation_id 768\ndomain 0\n"
     "device_id 29711\ngfx_target_version 90010\nunique_id 7\nmax_engine_clk_ccompute 1\n"},
    {"kfd/nodes/1/mem_banks/0/properties", "heap_type 1\nsize_in_bytes 68702699520\n"},
    {"kfd/nodes/1/io_links/0/properties", "type 2\nnode_to 0\n"},
    {"kfd/nodes/1/io_links/1/properties", "type 11\nnode_to 2\n"},
    {"kfd/nodes/2/properties",
     "cpu_cores_count 0\nsimd_count 4\ndrm_render_minor 129\nlocation_id 1024\ndevice_id 1\n"
     "max_engine_clk_ccompute 1\n"},
    {"sys/class/drm/renderD128/device/product_name", "Instinct\n"},
    {"sys/class/drm/renderD128/device/ras/umc_err_count", "ue: 0\nce: 2\n"},
    {"sys/bus/pci/devices/0000:03:00.0/numa_node", "1\n"},
    {"dev/dri/renderD128", ""},
    {"dev/dri/renderD129", ""}};

void read_amd_gpus(std::string_view input) {
  plant(amd_tree, input);
  const auto plugin = amd_plugin(plugins::Machine{scratch_folder()}, scratch_folder() / "kfd");
  for (const auto& device : plugin->list()) plugin->allocate(device);
}

const Tree limits_tree{{"sys/fs/cgroup/cpu.max", "150000 100000\n"},
                       {"sys/fs/cgroup/memory.max", "max\n"},
                       {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                       {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n"}};

void read_cgroup_limits(std::string_view input) {
  // Not from the input, since it names the folders to read.
  scratch_file("proc/self/cgroup", "2:memory:/\n1:cpu:/\n0::/\n");
  plant(limits_tree, input);
  expect(usable_cpus(scratch_folder()) >= 1, "a node has a CPU");
  expect(usable_memory_mb(scratch_folder()) >= 0, "memory is not negative");
}

/// A process's mountinfo, and its memberships.
void read_cgroup_mounts(std::string_view input) {
  const auto parts = parts_of(input, 2);
  if (keeper::find_cgroups("cpu", parts[0], parts[1]).empty()) throw Error{"it is in no cgroup"};
}

}  // namespace

std::vector<Target> kernel_targets() {
  return {{"amd-gpus", read_amd_gpus, {seed_of(amd_tree)}},
          {"cgroup-limits", read_cgroup_limits, {seed_of(limits_tree)}},
          {"cgroup-mounts",
           read_cgroup_mounts,
           {joined({"30 25 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"
                    "31 25 0:27 /pod /v\\0401 rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n",
                    "4:cpu,cpuacct:/pod/a\n0::/user.slice\n"})}}};
}

}  // namespace heddle::fuzz
