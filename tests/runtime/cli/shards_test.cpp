#include "runtime/client/forms/shards.hpp"

#include <catch2/catch.hpp>

#include "protocol/model/limits.hpp"
#include "tests/support/files.hpp"

namespace heddle {
namespace {

using namespace std::string_view_literals;
using Catch::Contains;

struct ShardReader {
  using Shown = std::vector<std::string>;

  /// Each shard as "argument@host+host".
  Shown read(std::string_view text, std::string_view name = "shards.txt") {
    auto file = read_shards(folder.write(name, text));
    job.each = std::move(file.shards);
    warnings = check_shard_hosts(job, file.source, nodes);
    Shown shown;
    for (const auto& [argument, hosts] : job.each) {
      auto& words = shown.emplace_back(argument);
      for (const auto& host : hosts) words += (&host == hosts.data() ? "@" : "+") + host;
    }
    return shown;
  }

  testing::TempFolder folder;
  std::vector<NodeStatus> nodes{{.name = "h1"}, {.name = "h2.a.org"}};
  JobSpec job;
  Shown warnings;
};

TEST_CASE_METHOD(ShardReader, "a file of shards is read as people save it") {
  const auto text = GENERATE("a 1\th1,h2\nb\n"sv, "\ufeffa 1\th1,h2\r\nb\r\n"sv, "a 1\th1,h2\rb"sv,
                             "\n\t\t\n a 1 \t h1, h2 \t\t\n\nb\t\n \n"sv,
                             "\"a 1\"\t\"h1,h2\"\n\"b\"\t\"\"\n"sv, "a 1\th1;h2\nb\n"sv,
                             "File\tHosts\na 1\th1 h2\nb\n"sv, "a 1\u00a0\th1,h2\n\ufeffb\n"sv);
  CHECK(read(text, "shards.tsv") == Shown{"a 1@h1+h2", "b"});
}

TEST_CASE_METHOD(ShardReader, "a shard's argument is otherwise taken literally") {
  CHECK(read("a,b; $(c) #d\n\"x\" or \"y\"\n\" say \"\"hi\"\"\"\n") ==
        Shown{"a,b; $(c) #d", "\"x\" or \"y\"", " say \"hi\""});
  CHECK(read("a\n\"b,c\"\nd;e\t\n", "shards.csv") == Shown{"a", "b,c", "d;e"});
  CHECK(read("\"ping h1\"\nh1,h2\t\n") == Shown{"ping h1", "h1,h2"});
  CHECK(read("\"auto\"\n1\n2\n\"# 3\"\n\"caf\xe9\"\n").size() == 5);

  const auto ordinary =
      GENERATE("0.001,8\n0.001,32\n0.01,8\n"sv, "--lr 0.1; --b 8\n--lr 0.2; --b 8\n--lr 0.3\n"sv,
               "New York\nParis\nRome\n"sv, "baseline\nrun1\nrun2\n"sv, "1\n2\nall\n"sv,
               "h1\nh2\nh3\n"sv, "input\noutput\nlogs\n"sv, "p0\np1\th1\np2\th2\n"sv,
               "main\ndev\nv1.0\n"sv, "1\n0.5\n1e-3\n"sv, "#ff0000\n#00ff00\n#0000ff\n"sv,
               "/d/my file\n/d/a\n/d/b\n"sv, "x\tgone1\ny\th1\nz\th2\n"sv, ".\n./a\n./b\n"sv);
  CHECK(read(ordinary).size() == 3);
  CHECK(warnings.empty());
}

TEST_CASE_METHOD(ShardReader, "a title, a heading or a comment never becomes a task") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"Report\nFile\tHosts\na\th1\n", "line 2: it is a heading, but has 'Report' above it"},
      {"File\tHosts\na\th1\nFile\tHosts\nb\th2\n", "line 3: it repeats the heading"},
      {"Datei\tRechner\na\th1\n", "line 1: 'Rechner' is no node, so the line looks like a heading"},
      {"Report\na\th1\nb\th2\n", "line 1: 'Report' is unlike the other lines"},
      {"\"Shards, 2026\"\t\n\t\np0\th1\np1\th2\n", "line 1: 'Shards, 2026' is unlike"},
      {"Our data\nExported 1/2/2026\n/d/a\n/d/b\n", "line 1: 'Our data' is unlike"},
      {"lr\n0.1\n0.01\n", "line 1: 'lr' is unlike"},
      {"lr batch\n0.1 8\n0.2 8\n", "line 1: 'lr batch' is unlike"},
      {"sample,size\nS1,10\nS2,20\n", "line 1: 'sample,size' is unlike"},
      {"SampleID\nS001\nS002\n", "line 1: 'SampleID' is unlike"},
      {"accession\nSRR001\nSRR002\n", "line 1: 'accession' is unlike"},
      {"/d/a\n#/d/b\n/d/c\n/d/d\n", "line 2: '#/d/b' is unlike"},
      {"Filename\nnorth\n", "line 1: 'Filename' is unlike"},
      {"p0\th1\np1\th2\nTotal: 2\n", "line 3: 'Total: 2' is unlike"},
      {"a\n# b\nc\n", "line 2: '# b' looks like a comment"},
      {"```\na\n```\n", "Markdown"},
      {"sep=;\na\n", "separator"},
  }));
  CHECK_THROWS_WITH(read(text), Contains(cause));
}

TEST_CASE_METHOD(ShardReader, "an odd value at either end of a list is a task") {
  const auto text =
      GENERATE("1\n22\nX\n"sv, "gpt2\nmeta/llama-2\nmistral/7b\n"sv, "main\nv1.0\nv1.1\n"sv,
               "none\n5\n10\n"sv, "5\n10\nNone\n"sv, "Control\nrep1\nrep2\n"sv,
               "localhost\n10.0.0.1\n10.0.0.2\n"sv, "make clean\n./a.sh 1\n./a.sh 2\n"sv,
               "Makefile\na.c\nb.c\n"sv, "#f00\n#0f0\nred\n"sv);
  CHECK(read(text).size() == 3);
}

TEST_CASE_METHOD(ShardReader, "another separator than a tab never becomes part of the argument") {
  const auto text =
      GENERATE("a,h1\n"sv, "a;H1,gone\n"sv, "a|h2\n"sv, "a   h1\n"sv, "a h2,gone\n"sv,
               "a h2 h9\n"sv, "\"a\",\"h1,h2\"\n"sv, "file,hosts\n"sv, "a\th1\nb, h2\n"sv);
  CHECK_THROWS_WITH(read(text, GENERATE("shards.txt", "shards.tsv", "shards.csv")),
                    Contains("column") && Contains("a tab") && Contains("double quotes"));
}

TEST_CASE_METHOD(ShardReader, "a grid is not taken for arguments and hosts") {
  if (GENERATE(false, true)) nodes.clear();
  CHECK_THROWS_WITH(read("0.001\t8\n0.001\t32\n"), Contains("line 1: '8' is no host"));
  CHECK_THROWS_WITH(read("a\th1\nb\t--fast\n"), Contains("line 2: '--fast' is no host"));
  const auto grid = GENERATE("a\tadam\nb\tsgd\n"sv, "a\tvgg16\na\tvgg19\nb\n"sv, "0.1\tvgg16\n"sv,
                             "h1\tp0\nh1\tp1\n"sv);
  CHECK_THROWS_WITH(read(grid), Contains("the second column is for hosts") &&
                                    Contains("--wait-for-nodes") && Contains("one argument"));
}

TEST_CASE_METHOD(ShardReader, "shards may name nodes that are yet to come") {
  CHECK_THROWS_WITH(read("a\tn1\nb\tn2\n"), Contains("neither 'n1' nor any other name"));
  CHECK(read("a\tn1\nb\n").size() == 2);
  CHECK(warnings.size() == 1);
  if (GENERATE(false, true)) {
    nodes.clear();
  } else {
    job.wait_for_nodes = true;
  }
  CHECK(read("a\tn1\nb\tn2\n") == Shown{"a@n1", "b@n2"});
}

TEST_CASE_METHOD(ShardReader, "a file of shards that is unclear is refused by line") {
  CHECK_THROWS_WITH(read("a\r\nb\th1\th2\r\n"), Contains("line 2: it has a third column"));
  CHECK_THROWS_WITH(read("\th1\n"), Contains("line 1: it has no argument"));
  CHECK_THROWS_WITH(read("\xff\xfez\0\n\0"sv), Contains("UTF-16"));
  CHECK_THROWS_WITH(read("caf\xe9\n"), Contains("not UTF-8"));
  CHECK_THROWS_WITH(read("a\n\x1a"), Contains("line 2") && Contains("control character"));
  CHECK_THROWS_WITH(read("\"a\nb\"\th1\n"), Contains("line 1: a quote is left open"));
  CHECK_THROWS_WITH(read("a,b\n", "shards.tsv"), Contains("need a tab"));
  CHECK_THROWS_WITH(read("\n \n"), Contains("nothing to run"));
}

TEST_CASE_METHOD(ShardReader, "a file of shards past a limit is refused with that limit") {
  const auto repeated = [](std::string_view text, std::size_t times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
  };
  CHECK_THROWS_WITH(read(repeated("a\n", limits::tasks_per_job + 1)),
                    Contains("more lines than a job may have tasks"));
  CHECK_THROWS_WITH(read("a\t" + repeated("h,", limits::hosts_per_job + 1)),
                    Contains("line 1: a job may name at most 100000 hosts"));
  CHECK_THROWS_WITH(read("a\t" + repeated("h,", limits::hosts_in_shards + 1)),
                    Contains("more than 10000000 hosts"));
}

}  // namespace
}  // namespace heddle
