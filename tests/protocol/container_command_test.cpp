#include "protocol/model/container_command.hpp"

#include <catch2/catch.hpp>

namespace heddle {
namespace {

using Catch::Contains;
using Catch::VectorContains;
using Words = std::vector<std::string>;

Launch in_image(Words entries, std::string image = "box") {
  return {.command = {"train", "--fast"},
          .cwd = "/home/ann",
          .container_spec = ContainerSpec{std::move(image), std::move(entries)}};
}

TEST_CASE("an entry of a container's command is repeated for each item of its list") {
  auto launch = in_image({"run --dir {cwd}", "--dev {device} {target}",
                          "--ro={read_only_mount}:{target}", "--gpu={id:nvidia}", "--rocm{if:amd}",
                          "--env={variable}", "-- {image}", "{command}"});
  launch.env = {{"PATH", "/bin"}, {"SEED", "7"}, {"odd*", "1"}};
  launch.container_spec->device_nodes = {{"/dev/a", "/dev/0"}, {"/dev/b", "/dev/1"}};
  launch.container_spec->devices = {{"nvidia", {"GPU-1"}}};
  CHECK(enclosed_command(launch) == Words{"run", "--dir", "/home/ann", "--dev", "/dev/a", "/dev/0",
                                          "--dev", "/dev/b", "/dev/1", "--gpu=GPU-1", "--env=SEED",
                                          "--", "box", "train", "--fast"});
}

TEST_CASE("a user's value stays one argument, and is not looked at again") {
  auto launch = in_image({"run --dir={cwd} {image}", "{command}"}, "a b --privileged {cwd}");
  launch.cwd = "/my files/{image}";
  launch.command = {"echo", "{image}", "--rm"};
  CHECK(enclosed_command(launch) == Words{"run", "--dir=/my files/{image}",
                                          "a b --privileged {cwd}", "echo", "{image}", "--rm"});
}

TEST_CASE("a user's value cannot become an option of the runtime") {
  const auto runtime = ready_container_command(GENERATE("apptainer", "podman"));
  CHECK_THROWS_WITH(enclosed_command(in_image(runtime, "--privileged")), Contains("leading dash"));
  CHECK_THROWS_WITH(enclosed_command(in_image(runtime, "a/../../etc")), Contains("'..'"));

  auto launch = in_image(runtime, "docker://example/box:1");
  CHECK_THAT(enclosed_command(launch), VectorContains(std::string{"docker://example/box:1"}));
  launch.cwd = GENERATE("/tmp:/etc", "/tmp,/etc");
  CHECK_THROWS_WITH(enclosed_command(launch), Contains("apart"));
  launch.cwd = "/tmp";
  launch.command = {"--entrypoint=sh"};
  CHECK_THROWS_WITH(enclosed_command(launch), Contains("cannot begin with a dash"));
}

TEST_CASE("what a device needs is passed on, or the task is refused by name") {
  auto launch = in_image(ready_container_command("podman"));
  launch.container_spec->runtime = "vendor";
  launch.container_spec->mounts = {{"/opt/lib", "/lib/vendor", true}};
  launch.input = Input::terminal;
  const auto words = enclosed_command(launch);
  for (const std::string word :
       {"--runtime=vendor", "--volume=/opt/lib:/lib/vendor:ro", "--tty=true"})
    CHECK_THAT(words, VectorContains(word));

  launch.container_spec->command = ready_container_command("apptainer");
  CHECK_THROWS_WITH(enclosed_command(launch), Contains("'vendor'") && Contains("{runtime}"));
}

TEST_CASE("a template that could not work is refused") {
  const auto [entries, cause] = GENERATE(table<Words, std::string>({
      {{"run {image}"}, "last entry"},
      {{"run {image} {command}", "{command}"}, "alone"},
      {{"run", "{command}"}, "no entry has {image}"},
      {{"run {imag}", "{command}"}, "no placeholder"},
      {{"run {image} {}", "{command}"}, "no placeholder"},
      {{"run {image} {target}", "{command}"}, "needs a device or a mount"},
      {{"run {image}", "{device} {mount}", "{command}"}, "another list"},
  }));
  CHECK_THROWS_WITH(check_container_command(entries), Contains(cause));
}

}  // namespace
}  // namespace heddle
