#include "runtime/agent/device_environment.hpp"

#include <filesystem>

#include <catch2/catch.hpp>

namespace heddle {
namespace {

using Env = std::map<std::string, std::string>;
using Nodes = std::vector<Launcher::DeviceNode>;

/// Two parts of one board, and a board whose driver has not made its node yet.
std::vector<Inventory> boards() {
  return {{.registration = {.type = "gpu", .env_without_devices = {{"BOARDS", "none"}}},
           .devices = {{.id = "a0", .path = "/dev/zero", .other_paths = {"/dev/full"}},
                       {.id = "a1", .path = "/dev/zero"},
                       {.id = "b", .path = "/dev/no-such-board", .major = 195, .minor = 1}}}};
}

TEST_CASE("a task is denied every device node but its own") {
  const DeviceEnvironment environment{boards(), true};
  const Launcher::DeviceNode zero{.major = 1, .minor = 5};
  const Launcher::DeviceNode full{.major = 1, .minor = 7};
  const Launcher::DeviceNode unmade{.major = 195, .minor = 1};

  CHECK(environment.denied_to({}) == Nodes{zero, full, unmade});
  CHECK(environment.denied_to({.devices = {{"a1"}}}) == Nodes{full, unmade});
  CHECK(environment.denied_to({.devices = {{"a0"}, {"b"}}}).empty());
}

TEST_CASE("the variables of a task's devices are joined, and replace what it inherited") {
  Launch launch{.env = {{"BOARDS", "all"}, {"OLD", "1"}}, .devices = {{"a0"}, {"b"}}};
  DeviceEnvironment{boards(), false}.apply_to(
      launch, {{"a0", {.env = {{"BOARDS", "0"}, {"ORDER", "bus"}}, .unset_env = {"OLD"}}},
               {"b", {.env = {{"BOARDS", "2"}, {"ORDER", "bus"}}}}});
  CHECK(launch.env == Env{{"BOARDS", "0,2"}, {"ORDER", "bus"}});
}

TEST_CASE("an index is left out where the task cannot see the devices before it") {
  const bool isolates = GENERATE(false, true);
  Launch launch{.env = {{"BOARDS", "all"}}, .devices = {{"b"}}};
  DeviceEnvironment{boards(), isolates}.apply_to(
      launch, {{"b", {.env = {{"BOARDS", "2"}}, .unset_env_if_isolated = {"BOARDS"}}}});
  CHECK(launch.env == (isolates ? Env{} : Env{{"BOARDS", "2"}}));
}

TEST_CASE("a task with no GPU sees none, even of those that no plugin lists") {
  Launch launch{.env = {{"CUDA_VISIBLE_DEVICES", "0"}, {"NVIDIA_VISIBLE_DEVICES", "all"}}};
  DeviceEnvironment{{}, false}.apply_to(launch, {});
  CHECK(launch.env == Env{{"CUDA_VISIBLE_DEVICES", ""},
                          {"NVIDIA_VISIBLE_DEVICES", "void"},
                          {"ROCR_VISIBLE_DEVICES", ""}});
}

TEST_CASE("a spec that would make something read-only is refused, not half applied") {
  const DeviceEnvironment environment{boards(), true};
  Launch launch{.devices = {{"b"}}};
  const auto writable = std::filesystem::temp_directory_path().string();
  CHECK_THROWS_WITH(environment.apply_to(
                        launch, {{"b", {.mounts = {{.host_path = writable, .read_only = true}}}}}),
                    Catch::Contains("mount") && Catch::Contains("read-only"));
  CHECK_THROWS_WITH(
      environment.apply_to(
          launch, {{"b", {.device_nodes = {{.host_path = "/dev/zero", .read_only = true}}}}}),
      Catch::Contains("/dev/zero") && Catch::Contains("read-only"));
}

}  // namespace
}  // namespace heddle
