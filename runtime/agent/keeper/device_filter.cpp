#include "runtime/agent/keeper/device_filter.hpp"

#include <cstddef>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/system.hpp"

namespace heddle::keeper {
namespace {

namespace fs = std::filesystem;
using Node = Launcher::DeviceNode;

char type_of(const Node& node) { return node.block ? 'b' : 'c'; }

/// Whether a rule of devices.list, such as "c 195:* rw", lets the node be opened.
bool opens(std::string_view rule, const Node& node) {
  const auto words = split_list(rule, ' ');
  if (words.size() != 3 || words[0].front() != type_of(node) || words[2] == "m") return false;
  return words[1] == "*:*" || words[1] == fmt::format("{}:*", node.major) ||
         words[1] == fmt::format("*:{}", node.minor);
}

void deny_by_rules(const CgroupFiles& files, const fs::path& cgroup, std::span<const Node> nodes) {
  // Where the parent lists what is allowed, the kernel takes a denial and ignores it, unless it
  // matches an entry exactly.
  const auto allowed = split_list(read_kernel_file(cgroup / "devices.list"), '\n');
  for (const auto& node : nodes) {
    const auto name = fmt::format("{} {}:{}", type_of(node), node.major, node.minor);
    for (const auto& rule : allowed) {
      if (!opens(rule, node)) continue;
      throw Error{fmt::format(
          "cannot deny the device {} while the agent's cgroup allows {}; allow devices one by one",
          name, quote(rule))};
    }
    files.write(cgroup / "devices.deny", name + " rwm");
  }
}

bpf_insn load_field(std::int16_t offset) {
  return {
      .code = BPF_LDX | BPF_MEM | BPF_W, .dst_reg = BPF_REG_2, .src_reg = BPF_REG_1, .off = offset};
}

bpf_insn skip_unless(std::uint32_t value, std::int16_t instructions) {
  return {.code = BPF_JMP | BPF_JNE | BPF_K,
          .dst_reg = BPF_REG_2,
          .off = instructions,
          .imm = static_cast<std::int32_t>(value)};
}

bpf_insn set_verdict(bool allowed) {
  return {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = allowed ? 1 : 0};
}

/// Each node's test loads the fields afresh, so that the verifier sees one state between tests.
std::vector<bpf_insn> program_that_denies(std::span<const Node> nodes) {
  constexpr bpf_insn drop_access{
      .code = BPF_ALU | BPF_AND | BPF_K, .dst_reg = BPF_REG_2, .imm = 0xffff};
  constexpr bpf_insn leave{.code = BPF_JMP | BPF_EXIT};
  std::vector<bpf_insn> program;
  for (const auto& node : nodes) {
    const auto type = node.block ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR;
    program.insert(program.end(),
                   {load_field(offsetof(bpf_cgroup_dev_ctx, access_type)), drop_access,
                    skip_unless(type, 6), load_field(offsetof(bpf_cgroup_dev_ctx, major)),
                    skip_unless(node.major, 4), load_field(offsetof(bpf_cgroup_dev_ctx, minor)),
                    skip_unless(node.minor, 2), set_verdict(false), leave});
  }
  program.insert(program.end(), {set_verdict(true), leave});
  return program;
}

/// The kernel refuses a request that has a stray bit in any part of the union.
bpf_attr blank_request() {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  return request;
}

int call_bpf(bpf_cmd command, bpf_attr& request) {
  const auto result = ::syscall(SYS_bpf, command, &request, sizeof request);
  if (result >= 0) return static_cast<int>(result);
  throw Error{fmt::format("cannot {} a BPF filter of devices ({})",
                          command == BPF_PROG_LOAD ? "load" : "attach", system_message())};
}

void deny_by_program(const fs::path& cgroup, std::span<const Node> nodes) {
  const auto instructions = program_that_denies(nodes);
  auto load = blank_request();
  load.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  load.insns = reinterpret_cast<std::uintptr_t>(instructions.data());
  load.insn_cnt = instructions.size();
  load.license = reinterpret_cast<std::uintptr_t>("");  // It calls no helper that asks for one.
  const Descriptor program{call_bpf(BPF_PROG_LOAD, load)};

  const Descriptor folder{::open(cgroup.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  auto attach = blank_request();
  attach.target_fd = folder.get();
  attach.attach_bpf_fd = program.get();
  attach.attach_type = BPF_CGROUP_DEVICE;
  attach.attach_flags = BPF_F_ALLOW_MULTI;
  call_bpf(BPF_PROG_ATTACH, attach);
}

}  // namespace

void deny_devices(const CgroupFiles& files, const CgroupFolder& cgroup,
                  std::span<const Node> nodes) {
  if (cgroup.unified) {
    deny_by_program(cgroup.path, nodes);
  } else {
    deny_by_rules(files, cgroup.path, nodes);
  }
}

}  // namespace heddle::keeper
