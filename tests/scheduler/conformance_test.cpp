#include <algorithm>
#include <fstream>
#include <sstream>

#include <nlohmann/json.hpp>

#include "runtime/config/load.hpp"
#include "runtime/sim/replay/replay.hpp"
#include "tests/scheduler/story.hpp"
#include "tests/support/files.hpp"

namespace heddle::testing {
namespace {

using Json = nlohmann::json;

/// An empty list or table says the same as none.
Json without_empties(Json step) {
  for (auto entry = step.begin(); entry != step.end();) {
    entry = entry->is_structured() && entry->empty() ? step.erase(entry) : std::next(entry);
  }
  return step;
}

void check_against_yarn(const std::filesystem::path& trace, const Json& steps,
                        const Translation& translation) {
  std::stringstream printed;
  replay(trace, printed, translation);
  std::string line;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    std::getline(printed, line);
    const auto expected = without_empties(steps[step].value("expect", Json::object()));
    if (without_empties(Json::parse(line)) == expected) continue;
    FAIL_CHECK(trace.filename() << ", step " << step + 1 << ": " << line << " is not " << expected);
    return;
  }
}

int check_traces_in(const std::filesystem::path& folder, const Translation& translation) {
  int checked = 0;
  for (const auto& file : std::filesystem::directory_iterator{folder}) {
    const auto steps = Json::parse(std::ifstream{file.path()}).at("steps");
    check_against_yarn(file.path(), steps, translation);
    ++checked;
  }
  return checked;
}

void check_every_trace(const Translation& translation) {
  CHECK(check_traces_in(source_folder() / "tests/conformance/traces", translation) > 100);
  CHECK(check_traces_in(source_folder() / "tests/conformance/derived", translation) > 0);
}

TEST_CASE("the traces recorded from YARN give YARN's decisions") { check_every_trace(as_recorded); }

TEST_CASE("a configuration converted to heddle.toml gives the same decisions") {
  check_every_trace([](const auto& settings) {
    return TestCluster::Configuration{.toml = to_toml(config_from_yarn_settings(settings).config)};
  });
}

TEST_CASE("a trace that makes no sense is refused at its step") {
  const TempFolder folder;
  const auto trace = folder.write("trace.json", R"({
    "config": {"yarn.scheduler.capacity.root.queues": "a",
               "yarn.scheduler.capacity.root.a.capacity": "100"},
    "steps": [{"op": "add_node", "host": "n1", "rack": "/r", "resources": {"memory-mb": 1024, "vcores": 1}},
              {"op": "heartbeat", "node": "n2"}]})");
  std::ostringstream printed;
  CHECK_THROWS_WITH(replay(trace, printed), Contains("step 2") && Contains("n2"));
}

}  // namespace
}  // namespace heddle::testing
