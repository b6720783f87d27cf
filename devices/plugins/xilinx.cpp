#include "devices/plugins/xilinx.hpp"

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fmt/core.h>

#include "devices/plugins/fpga.hpp"
#include "devices/plugins/tool.hpp"
#include "devices/plugins/xrt_report.hpp"
#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

namespace fs = std::filesystem;

/// A private place for the tool's JSON, which it writes only to a file.
class ReportFile {
 public:
  ReportFile() : folder_{fs::temp_directory_path() / "heddle-xrt-XXXXXX"} {
    if (::mkdtemp(folder_.data()) == nullptr) {
      throw Error{fmt::format("cannot make {} ({}); set TMPDIR to a writable folder",
                              printable(folder_), std::generic_category().message(errno))};
    }
  }
  ReportFile(const ReportFile&) = delete;
  ReportFile& operator=(const ReportFile&) = delete;
  ~ReportFile() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  std::string path() const { return folder_ + "/report.json"; }

 private:
  std::string folder_;
};

Health health_of(const XrtDevice& board) {
  if (!board.ready) return {false, "XRT says that it is not ready; flash or load its shell"};
  // UNKNOWN is the answer of a driver that cannot tell.
  if (board.status.empty() || board.status == "HEALTHY" || board.status == "UNKNOWN") return {};
  return {false, fmt::format("XRT gives its status as {}; reset it", board.status)};
}

class XilinxPlugin final : public FpgaPlugin {
 public:
  XilinxPlugin(const Machine& machine, const fs::path& tool)
      : FpgaPlugin{machine, "xilinx", tool} {}

  std::vector<Device> list() override {
    std::vector<Device> devices;
    for (const auto& board : examine({"-r", "host"})) {
      if (board.shell.empty()) continue;
      Device device{.id = board.pci_bus_id,
                    .pci_bus_id = board.pci_bus_id,
                    .model = board.shell,
                    .health = health_of(board)};
      if (board.render_minor) device.path = fmt::format("/dev/dri/renderD{}", *board.render_minor);
      machine().complete(device);
      devices.push_back(std::move(device));
    }
    return devices;
  }

  Health check(const Device& device) override {
    Health health{false, "XRT no longer lists it"};
    // The host's report says whether it is ready, and its own whether it has hung.
    for (const auto& board : examine({"-d", device.id, "-r", "host", "-r", "platform"})) {
      if (board.pci_bus_id != device.id) continue;
      health = health_of(board);
      if (!health.good) break;
    }
    return health;
  }

 private:
  std::vector<std::string> programming_arguments(const Device& device,
                                                 const std::string& file) const override {
    return {"program", "-d", device.id, "-u", file};
  }

  std::vector<XrtDevice> examine(std::vector<std::string> arguments) const {
    const ReportFile file;
    arguments.insert(arguments.begin(), {"examine", "-f", "JSON", "-o", file.path()});
    run_tool({tool(), std::move(arguments)}).checked_output();
    return parse_xrt_report(read_file(file.path(), limits::tool_output_bytes)).devices;
  }
};

}  // namespace

std::shared_ptr<DevicePlugin> xilinx_plugin(const Machine& machine, const fs::path& tool) {
  return std::make_shared<XilinxPlugin>(machine, tool);
}

}  // namespace heddle::plugins
