#include "devices/plugins/fpga.hpp"

#include <fmt/core.h>

#include "devices/plugins/tool.hpp"
#include "heddle/error.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

namespace fs = std::filesystem;

// Neither vendor's runtime has a variable that hides boards, so a task is told which are its own.
constexpr const char* own_boards = "HEDDLE_FPGA_DEVICES";

}  // namespace

FpgaPlugin::FpgaPlugin(Machine machine, std::string name, fs::path tool)
    : machine_{std::move(machine)}, name_{std::move(name)}, tool_{std::move(tool)} {}

Registration FpgaPlugin::describe() {
  return {.name = name_,
          .type = kind::fpga,
          .programs = true,
          .env_without_devices = {{own_boards, ""}}};
}

RuntimeSpec FpgaPlugin::allocate(const Device& device) {
  return {.env = {{own_boards, device.id}}, .device_nodes = machine_.nodes_for(device)};
}

void FpgaPlugin::program(const Device& device, const std::string& bitstream_file) {
  if (std::error_code ignored; !fs::is_regular_file(bitstream_file, ignored)) {
    throw TaskFault{fmt::format("the bitstream {} is not a file on this node; copy it there",
                                quote(bitstream_file))};
  }
  // Absolute, so that no file's name is taken for an option.
  const auto result =
      run_tool({.program = tool_,
                .arguments = programming_arguments(device, fs::absolute(bitstream_file)),
                .time_limit = limits::programming_time});
  if (result.status == 0) return;
  // The tools' statuses do not tell a bad file from a bad board, so ask the board.
  if (!check(device).good) throw Error{result.failure()};
  throw TaskFault{
      fmt::format("{}; give a bitstream built for {}", result.failure(), quote(device.model))};
}

}  // namespace heddle::plugins
