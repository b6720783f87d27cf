// The program as someone meets it who has read nothing, at a real terminal and in real shells.

#include "runtime/base/net/credentials.hpp"
#include "tests/cluster/cluster.hpp"
#include "tests/cluster/terminal.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;
using Catch::EndsWith;
using Catch::StartsWith;

constexpr std::string_view green_ready = "\x1b[32mready\x1b[0m  0";

TEST_CASE_METHOD(Cluster, "colour is for a terminal whose user has not declined it") {
  start_manager();
  start_agent("a1");
  CHECK_THAT(heddle("nodes").out, Contains("ready  0") && !Contains("\x1b"));

  const auto [name, value, expected] =
      GENERATE(table<std::string, std::string, std::string_view>({{"TERM", "xterm", green_ready},
                                                                  {"NO_COLOR", "", green_ready},
                                                                  {"NO_COLOR", "1", "  ready  0"},
                                                                  {"TERM", "dumb", "  ready  0"}}));
  CAPTURE(name, value);
  set_variable(name, value);
  Terminal terminal;
  terminal.start(*this, "nodes");
  CHECK(terminal.shows(expected));
}

TEST_CASE_METHOD(Cluster, "run and wait show a bar for many tasks") {
  start_manager();
  start_agent("a1");
  const auto* const script = "[ $HEDDLE_TASK = 0 ] || await go";
  Terminal terminal;
  auto& command = GENERATE(true, false) ? terminal.start(*this, "run -n 4", script)
                                        : terminal.start(*this, "wait " + submit("-n 4", script));
  CHECK(terminal.shows("job 1 [#####==========.....] 1/4 done, 2 running ("));
  write("go");
  CHECK(command.finish().code == 0);
  CHECK_THAT(heddle("show 1").out, Contains("(after waiting ") && Contains("(after running "));
}

TEST_CASE_METHOD(Cluster, "anyone at a terminal can wait for another's job") {
  start_manager();
  start_agent("a1");
  const auto job = submit("", "exit 3");
  Terminal terminal;
  CHECK(terminal.start(*this, "wait " + job + grant("ada", "--user ada")).finish().code == 3);
}

TEST_CASE_METHOD(Cluster, "a mistyped verb, queue or node gets a suggestion") {
  write("heddle.toml", "[queues.research]\n[queues.\"research.vision\"]\n[queues.web]\n");
  start_manager("--config heddle.toml");
  start_agent("falcon", "--rack north");

  CHECK_THAT(heddle("sumbit"), Complains(2, {"did you mean submit?"}));
  CHECK_THAT(heddle("tokn list"), Complains(2, {"did you mean token?"}));
  CHECK_THAT(heddle("squeue"), Complains(2, {"did you mean jobs?"}));
  CHECK_THAT(heddle("submit --queue vison true"), Complains(1, {"did you mean 'vision'?"}));
  CHECK_THAT(heddle("run --queue root.wbe true"), Complains(125, {"did you mean 'root.web'?"}));
  for (const std::string verb : {"drain", "resume", "forget"}) {
    CHECK_THAT(heddle(verb + " falcn"), Complains(1, {"did you mean 'falcon'?"}));
  }

  const std::string run = "run --queue web ";
  CHECK_THAT(heddle(run + "--require falcn true"), Complains(125, {"did you mean 'falcon'?"}));
  CHECK_THAT(heddle(run + "--require nort true"), Complains(125, {"did you mean 'north'?"}));
  // These jobs can run as they are, so they do.
  for (const std::string option : {"--prefer falcn", "--avoid falcn", "--require north,falcn"}) {
    CHECK_THAT(heddle(run + option + " true"), Complains(0, {"warning", "did you mean 'falcon'?"}));
  }
}

TEST_CASE_METHOD(Cluster, "web prints a link with the caller's own token, and only that") {
  start_manager("--http 127.0.0.1:0");
  const auto as_ada = grant("ada", "--user ada");
  const auto link = heddle("web" + as_ada);
  CHECK(link.err.empty());
  CHECK_THAT(link.out,
             StartsWith("http://127.0.0.1:") &&
                 EndsWith("/#token=" + read_credentials(path("ada.cluster")).token + '\n'));

  Terminal terminal;
  terminal.start(*this, "web" + as_ada);
  CHECK(terminal.shows("this link is as secret as ada.cluster"));
}

TEST_CASE_METHOD(Cluster, "web names the option that a manager without a page lacks") {
  start_manager();
  CHECK_THAT(heddle("web"), Complains(1, {"--http"}));
}

TEST_CASE_METHOD(Sandbox, "man reads the manual without a warning") {
  const auto page = shell("$HEDDLE manual | LC_ALL=C.UTF-8 MANWIDTH=100 man --warnings=w -l -");
  CHECK(page.err.empty());
  CHECK_THAT(page.out, StartsWith("HEDDLE(1)") && Contains("heddle token revoke ID\n") &&
                           Contains("-n, --tasks N\n") &&
                           Contains("heddle drain a1 --reason 'new disk'\n"));
}

TEST_CASE_METHOD(Sandbox, "Tab completes verbs, options and their values in each shell") {
  const auto [program, load] = GENERATE(table<std::string, std::string>(
      {{"bash --norc", "source <(heddle completions bash)"},
       {"zsh -f", "autoload compinit; compinit -u; source <(heddle completions zsh)"},
       {"fish --no-config", "heddle completions fish | source"}}));
  CAPTURE(program);
  write("shards.tsv");
  write("shared/file");
  REQUIRE(shell("mkdir bin && ln -s $HEDDLE bin/heddle").code == 0);
  set_variable("PATH", path("bin").string() + ":/usr/bin:/bin");
  set_variable("TERM", "xterm");

  Terminal terminal;
  auto& session = terminal.start(*this, "run --pty -- " + program);
  // From then on `heddle` only shows what it was given.
  terminal.type(load + "; ln -sf /bin/echo bin/heddle; echo all set | tr a-z A-Z\r");
  REQUIRE(terminal.shows("ALL SET"));
  const auto completes = [&](const std::string& keys, const std::string& words) {
    terminal.type("heddle " + keys + " | tr a-z A-Z\r");
    return terminal.shows(words);
  };
  CHECK(completes("subm\t--gpu-m\t", "SUBMIT --GPU-MODEL"));
  CHECK(completes("tok\tcr\t--adm\t", "TOKEN CREATE --ADMIN"));
  CHECK(completes("logs 7 --fol\t", "LOGS 7 --FOLLOW"));
  CHECK(completes("usage --by q\t", "USAGE --BY QUEUE"));
  CHECK(completes("run --each shard\t", "RUN --EACH SHARDS.TSV"));
  CHECK(completes("run --cwd sha\t", "RUN --CWD SHARED"));
  CHECK(completes("run -- whoam\t", "RUN -- WHOAMI"));
  terminal.type("exit\r");
  CHECK(session.finish().code == 0);
}

}  // namespace
}  // namespace heddle::testing
