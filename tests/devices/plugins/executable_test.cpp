#include "devices/plugins/executable.hpp"

#include <future>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <kj/io.h>
#include <poll.h>
#include <sys/stat.h>

#include "tests/devices/plugins/fake_machine.hpp"

namespace heddle::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

/// Its plugin saves each request in CALL.in, and runs the file CALL.
struct ScriptMachine : FakeMachine {
  ScriptMachine() {
    answer("describe", R"({"protocol": 1, "type": "tpu",
                           "calls": ["release", "scrub", "check", "program", "choose"]})");
  }

  void answer(const std::string& call, const std::string& text) const {
    write(call + ".out", text);
    write(call, "cat " + call + ".out");
  }

  std::shared_ptr<DevicePlugin> acme() const { return plugin("acme=" + program); }
  std::string list_error() const {
    return error_of([&] { acme()->list(); });
  }

  std::string program = script("plugin", R"(cat >"$1.in"; . "./$1")");
  Device device{.id = "t0"};
};

}  // namespace

TEST_CASE_METHOD(ScriptMachine, "an executable describes itself and lists its devices") {
  answer("describe",
         R"({"protocol": 1, "type": "yarn.io/fpga", "version": "2.1", "calls": ["program"],
                         "simulated": true, "env_without_devices": {"ACME": ""}})");
  answer("list", R"({"devices": [
    {"id": "t0", "path": "/dev/t0", "pci_bus_id": "3B:00.0", "model": "T\u001b[2J", "memory_mb": 512,
     "other_paths": ["/dev/t0-dma"], "links": {"t1": 98}},
    {"id": "t1", "major": 240, "minor": 1, "numa_node": 0, "health": {"good": false, "reason": "hot"}}]})");
  add_nodes({"/dev/t0"});
  write("sys/bus/pci/devices/0000:3b:00.0/numa_node", "1\n");
  const auto plugin = acme();

  const auto registration = plugin->describe();
  CHECK(read("describe.in") == "{\"protocol\":1}\n");
  CHECK(registration.type == "fpga");
  CHECK(registration.version == "2.1");
  CHECK(registration.simulated);
  CHECK(registration.programs);
  CHECK_FALSE(registration.chooses);
  CHECK(registration.env_without_devices == Env{{"ACME", ""}});

  const auto devices = plugin->list();
  REQUIRE(ids_of(devices) == Strings{"t0", "t1"});
  CHECK(std::pair{devices[0].major, devices[0].minor} == std::pair{1, 3});
  CHECK(devices[0].numa_node == 1);
  CHECK(devices[0].model == "T\\x1b[2J");
  CHECK(devices[0].memory_mb == 512);
  CHECK(devices[0].other_paths == Strings{"/dev/t0-dma"});
  CHECK(devices[0].links.at("t1") == 98);
  CHECK(devices[1].major == 240);

  // It lists none of these calls, so it is not run for them.
  plugin->release(devices[1]);
  plugin->scrub(devices[1]);
  CHECK(plugin->check(devices[1]).reason == "hot");
  for (const char* request : {"release.in", "scrub.in", "check.in"})
    CHECK_FALSE(fs::exists(path() / request));
}

TEST_CASE_METHOD(ScriptMachine, "an executable's runtime spec arrives whole") {
  answer("allocate",
         R"({"env": {"ACME": "0"}, "unset_env": ["OLD"], "unset_env_if_isolated": ["ACME"],
    "device_nodes": [{"host_path": "/dev/t0"}], "runtime": "acme",
    "mounts": [{"host_path": "/opt/a", "task_path": "/a", "read_only": true}]})");
  const auto spec = acme()->allocate(device);

  CHECK_THAT(read("allocate.in"), Contains(R"("id":"t0")"));
  CHECK(spec.env == Env{{"ACME", "0"}});
  CHECK(spec.unset_env == Strings{"OLD"});
  CHECK(spec.unset_env_if_isolated == Strings{"ACME"});
  CHECK(spec.device_nodes.at(0).task_path == "/dev/t0");
  CHECK(spec.mounts.at(0).task_path == "/a");
  CHECK(spec.mounts.at(0).read_only);
  CHECK(spec.runtime == "acme");
}

TEST_CASE_METHOD(ScriptMachine, "an executable that does not list program is never asked to") {
  answer("describe", R"({"protocol": 1, "type": "fpga"})");
  answer("program", "{}");
  const auto plugin = acme();
  CHECK_FALSE(plugin->describe().programs);
  CHECK_THROWS_AS(plugin->program(device, "/a.bit"), TaskFault);
}

TEST_CASE_METHOD(ScriptMachine, "an executable tells a task's fault from the device's") {
  const auto plugin = acme();
  answer("program", "{}");
  plugin->program(device, "/a \"b\".bit");
  CHECK_THAT(read("program.in"), Contains(R"("bitstream_file":"/a \"b\".bit")"));

  for (const char* call : {"program", "allocate"}) answer(call, R"({"task_fault": "too large"})");
  CHECK_THROWS_AS(plugin->program(device, "/a.bit"), TaskFault);
  CHECK_THROWS_AS(plugin->allocate(device), TaskFault);

  for (const char* call : {"program", "scrub", "release"}) write(call, "echo stuck >&2; exit 3");
  const auto stuck = Contains("status 3 and said 'stuck'");
  CHECK_THAT(error_of([&] { plugin->program(device, "/a.bit"); }), stuck);
  CHECK_THAT(error_of([&] { plugin->scrub(device); }), stuck);
  CHECK_THAT(error_of([&] { plugin->release(device); }), stuck);

  answer("check", R"({"good": false, "reason": "hot"})");
  CHECK_FALSE(plugin->check(device).good);
  answer("check", "{}");
  CHECK_THAT(error_of([&] { plugin->check(device); }), Contains("'good' is missing"));
}

TEST_CASE_METHOD(ScriptMachine, "an executable may choose only what is free") {
  const auto plugin = acme();
  const std::vector<Device> free{{.id = "t0"}, {.id = "t1"}, {.id = "t2"}};
  answer("choose", R"({"ids": ["t2", "t0"]})");
  CHECK(plugin->choose(free, 2) == Strings{"t2", "t0"});

  for (const char* bad :
       {R"({"ids": ["t0", "t0"]})", R"({"ids": ["t0", "t9"]})", R"({"ids": ["t0"]})"}) {
    answer("choose", bad);
    CHECK_THAT(error_of([&] { plugin->choose(free, 2); }), Contains("'ids"));
  }
}

TEST_CASE_METHOD(ScriptMachine, "an executable that describes nonsense is refused") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {R"({"protocol": 2, "type": "tpu", "new": 1})", "'protocol' must be 1"},
      {R"({"protocol": 1})", "'type' is missing"},
      {R"({"protocol": 1, "type": "vcores"})", "must be a device's"},
      {R"({"protocol": 1, "type": "tpu", "calls": ["wipe"]})", "'calls[0]' must be release"},
      {R"({"protocol": 1, "type": "tpu", "env_without_devices": {"A=B": ""}})",
       "name of a variable"},
  }));
  answer("describe", text);
  CHECK_THAT(error_of([&] { acme(); }), Contains("plugin describe") && Contains(cause));
}

TEST_CASE_METHOD(ScriptMachine, "a list of nonsense is an error and not a node with no devices") {
  std::string too_many = R"({"devices": [{})";
  for (int extra = 0; extra < 1024; ++extra) too_many += ",{}";
  const auto [text, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"", "cut short"},
      {R"({"devices": [{"id": "t0"})", "cut short"},
      {"starting up\n{\"devices\": []}", "not JSON"},
      {"\xff\xfe{", "not JSON"},
      {"null", "must be an object"},
      {"[]", "must be an object"},
      {std::string(100'000, '[') + std::string(100'000, ']'), "must be an object"},
      {"{}", "give [] if there are none"},
      {R"({"device": []})", "did you mean 'devices'"},
      {R"({"devices": "t0"})", "must be a list"},
      {R"({"devices": [{"id": 0}]})", "'devices[0].id' must be a string"},
      {R"({"devices": [{"id": "a,b"}]})", "no comma"},
      {R"({"devices": [{"id": "a"}, {"id": "a"}]})", "earlier device"},
      {R"({"devices": [{"id": "a", "path": "t0"}]})", "absolute path"},
      {R"({"devices": [{"id": "a", "memory_mb": -1}]})", "whole number"},
      {R"({"devices": [{"id": "a", "minor": 18446744073709551615}]})", "whole number"},
      {R"({"devices": [{"id": "a", "pci_bus_id": "3b"}]})", "0000:3b:00.0"},
      {too_many + "]}", "at most 1024"},
  }));
  answer("list", text);
  CHECK_THAT(list_error(), Contains("plugin list") && Contains(cause));
}

TEST_CASE_METHOD(ScriptMachine, "an answer may have a BOM and CRLF and chatter on stderr") {
  write("list", R"(echo probing >&2; printf '\357\273\277{"devices":\r\n[{"id": "t0"}]}\r\n')");
  CHECK(ids_of(acme()->list()) == Strings{"t0"});
}

TEST_CASE_METHOD(ScriptMachine, "an executable that fails is not believed whatever it printed") {
  write("list", R"(echo '{"devices": []}'; printf 'no \033[31mdriver' >&2; exit 4)");
  CHECK_THAT(list_error(), Contains("status 4 and said 'no \\x1b[31mdriver'"));
  write("list", R"(echo '{"devices": []}'; kill -KILL $$)");
  CHECK_THAT(list_error(), Contains("died of signal 9"));
}

TEST_CASE_METHOD(ScriptMachine, "a script that cannot start says what a script needs") {
  write("plugin", GENERATE("#!/bin/sh\r\necho\r\n", "\xef\xbb\xbf#!/bin/sh\necho\n", "echo\n"));
  CHECK_THAT(list_error(), Contains("must begin with #!"));
}

TEST_CASE_METHOD(ScriptMachine, "an executable that hangs is killed at its time limit") {
  write("list", GENERATE("exec sleep 600", "trap '' TERM; exec >&- 2>&-; sleep 600"));
  const auto plugin = plugins::executable_plugin(plugins::Machine{path()}, "acme", program,
                                                 std::chrono::milliseconds{50});
  CHECK_THAT(error_of([&] { plugin->list(); }), Contains("killed at its time limit of 50ms"));
}

TEST_CASE_METHOD(ScriptMachine,
                 "an executable that prints without end is killed with its children") {
  // The pipe hangs up when the last process that holds it is gone.
  const auto pipe = path() / "alive";
  REQUIRE(::mkfifo(pipe.c_str(), 0600) == 0);
  const kj::AutoCloseFd alive{::open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  write("list", "exec 3>alive; sleep 600 & yes");
  CHECK_THAT(list_error(), Contains("more than the limit of 4 MiB"));

  pollfd watched{.fd = alive.get()};
  CHECK(::poll(&watched, 1, 60'000) == 1);
}

TEST_CASE_METHOD(ScriptMachine, "a call that blocks holds up no other device") {
  // Each call waits at the pipe until the other has opened it.
  REQUIRE(::mkfifo((path() / "meeting").c_str(), 0600) == 0);
  const auto plugin = acme();
  write("scrub", "echo hello >meeting");
  write("check", R"(cat meeting >&2; echo '{"good": true}')");
  auto scrubbing = std::async(std::launch::async, [&] { plugin->scrub(device); });
  CHECK(plugin->check({.id = "t1"}).good);
  scrubbing.get();
}

TEST_CASE_METHOD(FakeMachine, "the example script lends scratch disks and wipes them") {
  const auto example = source_folder() / "examples/plugin_script/scratch";
  const auto kept = write("disks/nvme0/not-scratch", "kept");
  write("disks/nvme1/.keep", "");
  const ScopedVariable disks{"SCRATCH_DISKS", path() / "disks"};
  const auto scratch = plugin(example);
  const auto devices = scratch->list();
  CHECK(scratch->describe().type == "scratch");
  REQUIRE(ids_of(devices) == Strings{"nvme0", "nvme1"});

  scratch->scrub(devices[0]);
  CHECK(scratch->check(devices[0]).good);
  const fs::path folder = scratch->allocate(devices[0]).env.at("SCRATCH");
  REQUIRE(fs::is_directory(folder));
  write((folder.lexically_relative(path()) / "deep/results").string(), "private");
  scratch->release(devices[0]);
  scratch->scrub(devices[0]);
  CHECK(fs::is_empty(folder));
  CHECK(fs::exists(kept));

  remove("disks/nvme0");
  CHECK_THAT(scratch->check(devices[0]).reason, Contains("cannot write"));
  remove("disks");
  CHECK_THAT(error_of([&] { scratch->list(); }), Contains("SCRATCH_DISKS"));
}

}  // namespace heddle::testing
