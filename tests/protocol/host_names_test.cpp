#include "protocol/model/host_names.hpp"

#include <catch2/catch.hpp>

namespace heddle {
namespace {

HostNames hosts(const std::vector<std::string>& names) { return HostNames::of(names); }

TEST_CASE("a host is found whatever its case, and with or without its domain") {
  const auto nodes = hosts({"slave1.hadoop", "N2", "n3.a.org"});
  CHECK(nodes.find("Slave1.Hadoop") == "slave1.hadoop");
  CHECK(nodes.find("SLAVE1") == "slave1.hadoop");
  CHECK(nodes.find("slave1.hadoop.example.com") == "slave1.hadoop");
  CHECK(nodes.find("n2.a.org") == "N2");
  CHECK(nodes.find("n3.a.org.") == "n3.a.org");
  for (const auto* other : {"slave", "slave11", "n3.b.org", "n3.a.or", "n22.a.org", "", "."})
    CHECK(nodes.candidates(other).empty());
}

TEST_CASE("an IP address has no domain") {
  const auto nodes = hosts({"10.0.0.1", "192", "FE80::1", "node"});
  for (const auto* other : {"10", "10.0.0", "192.0.2.1", "node.1"})
    CHECK(nodes.candidates(other).empty());
  CHECK(nodes.find("fe80::1") == "FE80::1");
}

TEST_CASE("the closest spelling of a host wins, and a tie is not settled") {
  auto nodes = hosts({"n1.a.org", "n1.b.org", "x", "X"});
  CHECK(!nodes.find("n1"));
  CHECK(nodes.ambiguity("n1") == "'n1' could be 'n1.a.org' or 'n1.b.org'");
  CHECK(nodes.find("X") == "X");
  nodes.add("N1");
  CHECK(nodes.find("n1") == "N1");
  nodes.remove("N1");
  nodes.remove("n1.b.org");
  CHECK(nodes.find("n1") == "n1.a.org");
}

TEST_CASE("a node without a domain is neither of two hosts that a list tells apart") {
  const auto list = hosts({"n1.a.org", "N1.b.org", "n2", "n2.a", "n2.a.org", "N2.A.org"});
  const auto nodes = hosts({"n1", "n2"});
  CHECK(!nodes.find("n1.a.org", list));
  CHECK(nodes.ambiguity("n1.a.org", list) == "the node 'n1' could be 'n1.a.org' or 'N1.b.org'");
  CHECK(nodes.find("n2.a", list) == "n2");
  CHECK(nodes.find("n2.a.org", list) == "n2");
  CHECK(hosts({"n1", "n1.b.org"}).find("n1.a.org", list) == "n1");
}

}  // namespace
}  // namespace heddle
