#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "devices/plugins/nvidia.hpp"

// Readers of nvidia-smi's three reports. Each throws `Error` for one that is not whole.
namespace heddle::plugins {

struct SmiQuery {
  std::string driver{};
  int attached_gpus = 0;  ///< On the machine, whether or not the query covers them.
  std::vector<NvidiaGpu> gpus{};
};

/// `nvidia-smi -q -x`. It has no links, and no names for MIG instances.
SmiQuery parse_smi_query(std::string_view xml);

/// Gives each MIG instance its UUID and model, from `nvidia-smi -L`.
void name_instances(std::vector<NvidiaGpu>& gpus, std::string_view listing);

struct SmiTopology {
  struct Row {
    std::vector<std::string> links{};  ///< To each GPU, as in "NV2" or "PHB".
    std::string cpus{};
    int numa_node = -1;
  };
  std::vector<Row> gpus{};
  std::size_t nics = 0;
};

/// `nvidia-smi topo -m`.
SmiTopology parse_smi_topology(std::string_view text);

/// The `link_cost` of a cell of that matrix.
int smi_link_cost(std::string_view link);

std::unique_ptr<NvidiaSource> nvidia_smi_source(std::filesystem::path tool);

}  // namespace heddle::plugins
