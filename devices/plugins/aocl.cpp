#include "devices/plugins/aocl.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <span>

#include <fmt/core.h>

#include "devices/plugins/fpga.hpp"
#include "devices/plugins/scan.hpp"
#include "devices/plugins/tool.hpp"
#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

constexpr const char* source = "the output of 'aocl diagnose'";
constexpr auto npos = std::string_view::npos;

/// The alias of the board whose report begins here: "acl0" alone, or within a rule.
std::optional<std::string> heading(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("- "), line.size()));
  line = line.substr(0, line.find_last_not_of("- ") + 1);
  if (!line.starts_with("acl") || !to_number<unsigned>(line.substr(3))) return std::nullopt;
  return std::string{line};
}

bool is_verdict(std::string_view line) {
  return line.find("DIAGNOSTIC_PASSED") != npos || line.find("DIAGNOSTIC_FAILED") != npos;
}

bool is_table_header(std::string_view line) {
  return line.starts_with("Phys") && line.ends_with("Information");
}

void read_status_row(std::string_view row, AoclBoard& board) {
  // A long name runs into its status, which is the row's first capital letter.
  const auto status = row.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (status == 0 || status == npos) throw_garbled(source, "a board's row is " + quote(row));
  board.physical_name = printable(trim(row.substr(0, status)));
  row.remove_prefix(status);
  const auto gap = std::min(row.find_first_of(" \t"), row.size());
  board.status = printable(row.substr(0, gap));
  board.information = printable(trim(row.substr(gap)));
  if (const auto name = board.information.rfind(" (" + board.physical_name + ")"); name != npos) {
    board.model = board.information.substr(0, name);
  }
}

void read_detail(std::string_view line, AoclBoard& board) {
  if (line.starts_with("PCIe")) {
    const auto text =
        line.find("func =") == npos ? between(line, "PCIe", ",") : between(line, "func =", ",");
    board.pci_bus_id = pci_address(text).value_or("");
  } else if (line.starts_with("FPGA temperature")) {
    board.temperature_c = to_number<double>(between(line, "=", "degrees"));
  }
}

/// `report` runs from a board's heading to the next one's.
AoclBoard read_board(std::span<const std::string> report) {
  AoclBoard board{.alias = *heading(report.front())};
  const auto verdict = std::ranges::find_if(report, is_verdict);
  if (verdict == report.end()) throw_garbled(source, board.alias + " has no verdict");
  if (std::any_of(verdict + 1, report.end(), is_verdict)) {
    throw_garbled(source, fmt::format("the board after {} has no name", board.alias));
  }
  const bool passed = verdict->find("DIAGNOSTIC_PASSED") != npos;

  const auto header = std::find_if(report.begin(), verdict, is_table_header);
  if (verdict - header < 2) {
    if (passed) throw_garbled(source, board.alias + " has no status");
    return board;
  }
  read_status_row(header[1], board);
  for (const auto& line : std::span{header + 2, verdict}) read_detail(line, board);
  // The verdict is PASSED even for a board that is not initialised.
  board.usable = passed && board.status == "Passed";
  return board;
}

Health health_of(const AoclBoard& board) {
  if (board.usable) return {};
  if (board.status.empty() || board.status == "Passed") return {false, "it fails 'aocl diagnose'"};
  return {false, fmt::format("'aocl diagnose' says {}: {}", board.status, board.information)};
}

class AoclPlugin final : public FpgaPlugin {
 public:
  AoclPlugin(const Machine& machine, const std::filesystem::path& tool)
      : FpgaPlugin{machine, "aocl", tool} {}

  std::vector<Device> list() override {
    std::vector<Device> devices;
    for (const auto& board : diagnose()) {
      Device device{.id = board.alias,
                    .pci_bus_id = board.pci_bus_id,
                    .model = board.model,
                    .health = health_of(board)};
      const auto node = "/dev/" + board.physical_name;
      if (!board.physical_name.empty() && machine().has(node)) device.path = node;
      machine().complete(device);
      devices.push_back(std::move(device));
    }
    return devices;
  }

  RuntimeSpec allocate(const Device& device) override {
    const std::scoped_lock lock{holders_mutex_};
    holders_.insert(device.id);
    return FpgaPlugin::allocate(device);
  }

  void release(const Device& device) override {
    const std::scoped_lock lock{holders_mutex_};
    holders_.extract(device.id);
  }

  void scrub(const Device& device) override {
    const std::scoped_lock lock{holders_mutex_};
    scrubbed_.insert(device.id);
  }

  // The driver lets one process at a time open a board, so one in use would fail its diagnosis.
  Health check(const Device& device) override {
    if (may_be_held(device)) return machine().check_nodes(device);
    const auto boards = diagnose();
    const auto board = std::ranges::find(boards, device.id, &AoclBoard::alias);
    if (board == boards.end()) return {false, "'aocl diagnose' no longer lists it"};
    // Aliases close up over a board that has gone.
    if (board->usable && !device.pci_bus_id.empty() && board->pci_bus_id != device.pci_bus_id) {
      return {false, fmt::format("{} now names another board; restart the agent", device.id)};
    }
    return health_of(*board);
  }

 private:
  std::vector<std::string> programming_arguments(const Device& device,
                                                 const std::string& file) const override {
    return {"program", device.id, file};
  }

  /// Until its first scrub, a task that an earlier agent started may hold it.
  bool may_be_held(const Device& device) {
    const std::scoped_lock lock{holders_mutex_};
    return holders_.contains(device.id) || !scrubbed_.contains(device.id);
  }

  /// Of all boards, since given a board's name the tool runs a long test of its memory.
  std::vector<AoclBoard> diagnose() {
    const std::scoped_lock lock{diagnosis_mutex_};
    const auto result = run_tool({tool(), {"diagnose"}});
    try {
      // Whatever the status, which can be 1 on success.
      return parse_aocl_diagnosis(result.output);
    } catch (const Error&) {
      result.checked_output();
      throw;
    }
  }

  std::mutex diagnosis_mutex_;  // Two diagnoses at once would each find boards in use.
  std::mutex holders_mutex_;
  std::multiset<std::string> holders_;
  std::set<std::string> scrubbed_;
};

}  // namespace

std::vector<AoclBoard> parse_aocl_diagnosis(std::string_view text) {
  const auto all = lines(text);
  const auto is_heading = [](const std::string& line) { return heading(line).has_value(); };
  auto start = std::ranges::find_if(all, is_heading);
  if (start == all.end()) {
    throw Error{"'aocl diagnose' reports no board; install the board's package and driver"};
  }
  if (!text.ends_with('\n')) throw_garbled(source, "its last line has no end");
  if (std::any_of(all.begin(), start, is_table_header)) {
    throw_garbled(source, "its first board has no name");
  }
  std::vector<AoclBoard> boards;
  std::set<std::string> aliases;
  while (start != all.end()) {
    const auto end = std::find_if(start + 1, all.end(), is_heading);
    const auto& board = boards.emplace_back(read_board({start, end}));
    if (!aliases.insert(board.alias).second) throw_garbled(source, board.alias + " appears twice");
    start = end;
  }
  return boards;
}

std::shared_ptr<DevicePlugin> aocl_plugin(const Machine& machine,
                                          const std::filesystem::path& tool) {
  return std::make_shared<AoclPlugin>(machine, tool);
}

}  // namespace heddle::plugins
