#include "devices/plugins/kfd.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>

#include <fmt/core.h>

#include "devices/plugins/machine.hpp"
#include "devices/plugins/scan.hpp"
#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t public_frame_buffer = 1;
constexpr std::uint64_t private_frame_buffer = 2;
constexpr std::uint64_t pcie_link = 2;
constexpr std::uint64_t xgmi_link = 11;

/// The "key number" lines of a folder's `properties` file.
class Properties {
 public:
  explicit Properties(const fs::path& folder) : file_{folder / "properties"} {
    const auto text = read_file(file_, limits::tool_output_bytes);
    if (!text.ends_with('\n')) throw_garbled(file_.string(), "its last line has no end");
    for (const auto& line : lines(text)) {
      const auto pair = words(line);
      const auto value = pair.size() == 2 ? to_number<std::uint64_t>(pair[1]) : std::nullopt;
      if (!value) throw_garbled(file_.string(), "it has the line " + quote(line));
      values_[pair[0]] = *value;
    }
  }

  std::uint64_t required(const std::string& key) const {
    if (!values_.contains(key)) throw_garbled(file_.string(), "it lacks " + key);
    return values_.at(key);
  }

  std::uint64_t or_zero(const std::string& key) const {
    return values_.contains(key) ? values_.at(key) : 0;
  }

 private:
  fs::path file_;
  std::map<std::string, std::uint64_t> values_;
};

/// The driver will not describe a GPU, or a link to one, that the reader's cgroup denies it.
bool is_hidden(const fs::path& folder) {
  std::ifstream file{folder / "properties"};
  errno = 0;
  file.peek();
  return file.bad() && errno == EPERM;
}

/// The subfolders named 0, 1 and so on, by number.
std::map<int, fs::path> numbered(const fs::path& folder) {
  std::map<int, fs::path> found;
  for (const auto& entry : entries(folder)) {
    const auto number = to_number<int>(entry.filename().string());
    if (number && !is_hidden(entry)) found[*number] = entry;
  }
  return found;
}

KfdGpu read_gpu(int node, const fs::path& folder, const Properties& properties) {
  const auto location = static_cast<unsigned>(properties.required("location_id"));
  KfdGpu gpu{.node = node,
             .render_minor = static_cast<int>(properties.required("drm_render_minor")),
             .pci_bus_id = pci_address(static_cast<unsigned>(properties.or_zero("domain")),
                                       location >> 8U, (location >> 3U) & 0x1fU, location & 7U),
             .device_id = properties.required("device_id"),
             .gfx_target_version = properties.or_zero("gfx_target_version")};
  if (const auto id = properties.or_zero("unique_id"); id != 0) {
    gpu.uuid = fmt::format("GPU-{:016x}", id);
  }
  for (const auto& [number, path] : numbered(folder / "mem_banks")) {
    const Properties bank{path};
    const auto heap = bank.required("heap_type");
    if (heap == public_frame_buffer || heap == private_frame_buffer) {
      gpu.memory_bytes += bank.required("size_in_bytes");
    }
  }
  for (const auto& [number, path] : numbered(folder / "io_links")) {
    const Properties link{path};
    const auto peer = static_cast<int>(link.required("node_to"));
    if (link.required("type") == xgmi_link) gpu.xgmi_nodes.push_back(peer);
    if (link.required("type") == pcie_link) gpu.pcie_nodes.push_back(peer);
  }
  std::ranges::sort(gpu.xgmi_nodes);
  return gpu;
}

}  // namespace

KfdTopology read_kfd_topology(const fs::path& folder) {
  const auto nodes = numbered(folder / "nodes");
  if (nodes.empty()) {
    throw Error{
        fmt::format("{} describes no node; load the amdgpu driver, or give --plugin amd=PATH",
                    printable(folder.string()))};
  }
  KfdTopology topology;
  for (const auto& [node, path] : nodes) {
    const Properties properties{path};
    properties.required("max_engine_clk_ccompute");  // The driver writes this last.
    if (properties.required("cpu_cores_count") > 0) topology.cpu_nodes.push_back(node);
    if (properties.required("simd_count") > 0 && properties.required("drm_render_minor") > 0) {
      topology.gpus.push_back(read_gpu(node, path, properties));
    }
  }
  return topology;
}

}  // namespace heddle::plugins
