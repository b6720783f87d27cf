#include "runtime/gateways/yarn/manager/ask_table.hpp"

#include <fmt/format.h>

#include "protocol/model/limits.hpp"
#include "tests/runtime/gateways/yarn/gateway.hpp"

namespace heddle::testing {
namespace {

using Catch::Contains;

struct Asker {
  std::vector<Ask> translate(std::initializer_list<pb::ResourceRequest> requests) {
    pb::Allocate call;
    for (const auto& each : requests) *call.add_asks() = each;
    return ask_table.translate(call, view);
  }

  /// As "a1=2 /r1=2!", where a mark is for a place that does not relax.
  std::string places(std::initializer_list<pb::ResourceRequest> requests) {
    std::vector<std::string> words;
    for (const auto& ask : translate(requests)) {
      for (const auto& [place, count, relax] : ask.counts)
        words.push_back(fmt::format("{}={}{}", place, count, relax ? "" : "!"));
    }
    return fmt::format("{}", fmt::join(words, " "));
  }

  static pb::ResourceRequest at(const std::string& place, int count, bool relax = true) {
    auto request = asking(count);
    request.set_place(place);
    request.set_relax_locality(relax);
    return request;
  }

  yarn::ClusterView view{{{{.name = "a1", .rack = "r1", .address = "a1.example"},
                           {.name = "a2", .rack = "r1"},
                           {.name = "b1"}}},
                         std::make_shared<Config>(),
                         {.open = true}};
  yarn::AskTable ask_table;
};

TEST_CASE_METHOD(Asker, "each kind of request has its own priority, in the master's order") {
  auto later = asking(1);
  later.mutable_priority()->set_value(1);
  auto other_id = asking(1);
  other_id.set_request_id(9);
  const auto asks = translate({later, asking(1), asking(1, 2048), other_id});
  REQUIRE(asks.size() == 4);
  CHECK(asks.front().priority > master_priority);
  CHECK(ask_table.kind_at(asks[1].priority)->size.at("memory_mb") == 2048);
  CHECK(ask_table.kind_at(asks[2].priority)->request_id == 9);
  CHECK(ask_table.kind_at(asks[3].priority)->priority == 1);
  CHECK(translate({asking(0)}).at(0).priority == asks.front().priority);
}

TEST_CASE_METHOD(Asker, "hosts become nodes, and bring the racks that the master does not know") {
  CHECK(places({at("*", 3), at("/default-rack", 2), at("a1.example", 2), at("a2", 1),
                at("gone", 1)}) == "*=3 /default-rack=2 /r1=3 a1=2 a2=1 gone=1");
  CHECK(places({at("a1.example", 0), at("gone", 0)}) == "/default-rack=2 /r1=1 a1=0 a2=1 gone=0");
  CHECK(places({at("/default-rack", 1, false)}) == "/default-rack=1! /r1=1! a2=1");
}

TEST_CASE_METHOD(Asker, "a master's hosts are nodes in any case, with or without a domain") {
  CHECK(places({at("A1.Example", 2), at("a2.example", 1), at("B1", 1)}) ==
        "/=1 /r1=3 a1=2 a2=1 b1=1");
}

TEST_CASE_METHOD(Asker, "a request is told again when a node joins that one of its hosts means") {
  REQUIRE(places({at("C1", 2)}) == "C1=2");
  CHECK(places({}).empty());
  const yarn::ClusterView later{
      {{{.name = "c1.example", .rack = "r2"}}}, std::make_shared<Config>(), {.open = true}};
  std::map<std::string, int> counts;
  for (const auto asks = ask_table.translate({}, later); const auto& each : asks.at(0).counts)
    counts[each.place] = each.count;
  CHECK(counts == std::map<std::string, int>{{"/r2", 2}, {"C1", 0}, {"c1.example", 2}});
  CHECK(ask_table.translate({}, later).empty());
}

TEST_CASE_METHOD(Asker, "requests past the limits are refused") {
  CHECK_THROWS_WITH(translate({asking(-1)}), Contains("negative"));
  CHECK_THROWS_WITH(translate({asking(1, -1)}), Contains("negative"));
  for (std::size_t size = 1; size <= limits::request_kinds_per_priority; ++size)
    translate({asking(1, static_cast<int>(size))});
  CHECK_THROWS_WITH(translate({asking(1, 9999)}), Contains("kinds of request"));
}

}  // namespace
}  // namespace heddle::testing
