#include <nlohmann/json.hpp>

#include "tests/cluster/sandbox.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

// On two processors, the second job waits 90 s for the first.
constexpr std::string_view two_jobs =
    "\xef\xbb\xbf; MaxProcs: 2\r\n"
    "1  0 0 100 2 -1 -1 2 200 -1 1 1 1 -1 -1 -1 -1 -1\r\n"
    "2 10 0  50 1 -1 -1 1 200 -1 1 2 1 -1 -1 -1 -1 -1\r\n";

TEST_CASE("simulate reports as text, as JSON, as a page and task by task") {
  Sandbox home;
  home.write("log.swf", two_jobs);
  home.write("heddle.toml", "[preemption]\nenabled = false\n[queues.a]\n[queues.b]\n");
  const std::string command =
      "simulate --tasks log.swf --config heddle.toml --queue a --queue user2=b";

  const auto text = home.heddle(command + " --report page.html --placements placed.csv");
  CHECK(text.err.empty());
  CHECK_THAT(text.out, Contains("2 jobs started 3 tasks on 2 nodes in 2m30s: 2 succeeded.") &&
                           Contains("root.b  1     1m30s"));
  CHECK_THAT(home.read("page.html"), Contains("<td>root.b</td>") && Contains("user2=b"));
  CHECK_THAT(home.read("placed.csv"),
             Contains("name,node,gpus\n1#0,node-1,\n1#1,node-2,\n2,node-"));

  const auto json = nlohmann::json::parse(home.heddle(command + " --json").out);
  CHECK(json.at("queues").at(1).at("wait_seconds").at("max") == 90);
  CHECK(json.at("utilisation").at("cpus").at("peak") == 1);
}

TEST_CASE("simulate says what it lacks, and overwrites none of its input") {
  Sandbox home;
  home.write("log.swf", two_jobs);
  home.write("jobs.tsv", "job0\t1\t1\t100\t0\t0\n");
  CHECK_THAT(home.heddle("simulate"), Complains(2, {"--tasks"}));
  CHECK_THAT(home.heddle("simulate --tasks jobs.tsv"), Complains(2, {"--nodes"}));
  CHECK_THAT(home.heddle("simulate --tasks log.swf --queue ml"), Complains(1, {"'ml'"}));
  CHECK_THAT(home.heddle("simulate --tasks log.swf --report no/page.html"),
             Complains(1, {"cannot write no/page.html"}));
  CHECK_THAT(home.heddle("simulate --tasks log.swf --placements ./log.swf"),
             Complains(2, {"overwritten"}));
  CHECK(home.read("log.swf") == two_jobs);
  home.write("grouped.swf", "; MaxProcs: 1,024\n1 0 0 100 2 -1 -1 2 200 -1 1 1 1 -1 -1 -1 -1 -1\n");
  CHECK_THAT(home.heddle("simulate --tasks grouped.swf"),
             Complains(1, {"grouped.swf, line 1", "1,024"}));
}

TEST_CASE("simulate keeps its earlier results until it has new ones") {
  Sandbox home;
  home.write("log.swf", two_jobs);
  for (const auto* file : {"page.html", "placed.csv"}) home.write(file, "old");
  const std::string command = "simulate --tasks log.swf --report page.html --placements placed.csv";
  REQUIRE(home.heddle(command + " --queue ml").code == 1);
  CHECK(home.read("page.html") + home.read("placed.csv") == "oldold");

  REQUIRE(home.heddle(command).code == 0);
  CHECK(home.read("page.html").starts_with('<'));
  CHECK(home.read("placed.csv").starts_with("name,"));
}

}  // namespace
}  // namespace heddle::testing
