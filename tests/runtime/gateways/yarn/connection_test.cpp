// Hadoop's IPC, with bytes that its real client sent and accepted.

#include "runtime/gateways/yarn/rpc/connection.hpp"

#include <boost/algorithm/hex.hpp>
#include <catch2/catch.hpp>

#include "protocol/model/limits.hpp"
#include "protocol/yarn/client.pb.h"
#include "protocol/yarn/master.pb.h"
#include "runtime/gateways/yarn/formats/credentials.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"
#include "tests/runtime/gateways/yarn/frames.hpp"

namespace heddle::testing {
namespace {

using namespace yarn;
using Catch::Contains;

struct Wire : Service {
  bool takes_claims() const override { return claims; }
  std::string password_for(const std::string&) const override { return holder.password; }
  void serve(const Call& call) override { calls.push_back(call); }

  void send(std::string_view bytes) const { connection->take(bytes); }
  Response last() const { return read_response(sent.at(sent.size() - 1)); }

  void negotiate() {
    for (const auto step : {0, 1}) send(with_token[step]);
    holder.hear(parse<pb::Sasl>(last().body));
  }
  void initiate() const {
    const auto step = holder.initiate();
    send(request_frame(-33, {&step}));
  }

  std::vector<std::string> simple = captured("simple-call.hex", "C ");
  std::vector<std::string> with_token = captured("sasl-am.hex", "C ");
  TokenFile::Token token = TokenFile::decode(captured("credentials.hex").at(1)).tokens.at(0);
  DigestClient holder{token.identifier, token.password};

  bool claims = true;
  std::vector<Call> calls;
  std::vector<std::string> sent;
  bool closed = false;
  std::shared_ptr<Connection> connection =
      std::make_shared<Connection>(*this, 7, [this](std::string_view bytes, bool is_last) {
        sent.emplace_back(bytes);
        closed = is_last;
      });
};

TEST_CASE_METHOD(Wire, "captured calls are read in pieces of any size, and answered to the byte") {
  std::string stream;
  for (const auto& frame : simple) stream += frame;
  const std::size_t piece = GENERATE(1, 5, 1000);
  for (std::size_t at = 0; at < stream.size(); at += piece) send(stream.substr(at, piece));

  REQUIRE(calls.size() == 2);
  CHECK(calls[0].caller.claimed_user == "alice");
  CHECK(calls[0].caller.uid == 7U);
  CHECK(calls[0].protocol == protocols::client);
  CHECK(calls[0].method == "getNewApplication");
  const auto asked = to_string(parse<pb::ApplicationRef>(calls[1].request).id());
  CHECK(asked == "application_1700000000000_0099");

  pb::NewApplication fresh;
  *fresh.mutable_id() = application_id("application_1700000000000_0009");
  *fresh.mutable_largest() = to_resource({{"memory_mb", 8192}, {"cpus", 8}, {"gpu", 4}});
  calls[0].answer.send(fresh);
  calls[1].answer.refuse(Exception{java::no_application, "no such application " + asked});
  CHECK(sent == captured("simple-call.hex", "S "));
  CHECK_FALSE(closed);
}

TEST_CASE_METHOD(Wire, "the tests' digest is the one that Hadoop's client made") {
  const auto answers = captured("sasl-am.hex", "S ");
  holder.hear(parse<pb::Sasl>(read_response(answers[0]).body));
  CHECK_THAT(with_token[2], Contains(holder.initiate().token()));
  CHECK(parse<pb::Sasl>(read_response(answers[1]).body).token() == holder.proof());
}

TEST_CASE_METHOD(Wire, "a master proves its token, and its captured calls are understood") {
  negotiate();
  initiate();
  CHECK(parse<pb::Sasl>(last().body).token() == holder.proof());
  for (const auto step : {3, 4, 5}) send(with_token[step]);

  REQUIRE(calls.size() == 2);
  CHECK(to_string(parse<pb::MasterIdentifier>(calls[0].identifier()).attempt()) ==
        "appattempt_1700000000000_0001_000001");
  CHECK(parse<pb::Register>(calls[0].request).port() == -1);
  const auto ask = parse<pb::Allocate>(calls[1].request).asks(0);
  CHECK(ask.place() == "*");
  CHECK(ask.count() == 1);
  CHECK(to_amounts(ask.size()) == Amounts{{"memory_mb", 896}, {"cpus", 1}});

  const auto grant = parse<pb::Allocated>(read_response(captured("sasl-am.hex", "S ")[3]).body);
  CHECK(to_string(grant.granted(0).id()) == "container_1700000000000_0001_01_000002");
  CHECK(grant.granted(0).token().kind() == "ContainerToken");
  CHECK(to_string(grant.node_tokens(0).node()) == "127.0.0.1:28041");
}

TEST_CASE_METHOD(Wire, "a wrong password or a replayed exchange ends the connection") {
  negotiate();
  if (GENERATE(true, false)) {
    send(with_token[2]);
  } else {
    auto forger = holder;
    forger.password.back() ^= 1;
    const auto step = forger.initiate();
    send(request_frame(-33, {&step}));
  }
  for (const auto step : {3, 4}) send(with_token[step]);
  CHECK(last().header.exception() == java::bad_token.name);
  CHECK(last().header.status() == pb::ResponseHeader::FATAL);
  CHECK(closed);
  CHECK(calls.empty());
}

TEST_CASE_METHOD(Wire, "a holder of tokens may only claim a name, where names are taken") {
  claims = GENERATE(true, false);
  negotiate();
  CHECK(parse<pb::Sasl>(last().body).offers_size() == (claims ? 2 : 1));
  pb::Sasl step;
  step.set_state(pb::Sasl::INITIATE);
  step.add_offers()->set_method("SIMPLE");
  send(request_frame(-33, {&step}) + simple[1] + simple[2]);
  CHECK(closed == !claims);
  REQUIRE(calls.size() == (claims ? 1 : 0));
  if (claims) CHECK_THROWS_WITH(calls[0].identifier(), Contains("needs a token"));
}

TEST_CASE_METHOD(Wire, "a frame past the limit is refused from its length alone") {
  const bool has_greeted = GENERATE(false, true);
  const auto limit = has_greeted ? limits::yarn_client_frame_bytes : limits::yarn_greeting_bytes;
  send(simple[0] + (has_greeted ? simple[1] : ""));
  const auto size = limit + 1;
  send(std::string{0, static_cast<char>(size >> 16U), static_cast<char>(size >> 8U), 1});
  CHECK_THAT(last().header.message(), Contains("limit of " + std::to_string(limit)));
  CHECK(closed);
}

TEST_CASE_METHOD(Wire,
                 "another protocol, a call out of turn or too many calls end the connection") {
  SECTION("HTTP") { send("GET / HTTP/1.1\r\n"); }
  SECTION("a call before the context") { send(simple[0] + simple[2]); }
  SECTION("calls that pile up") {
    send(simple[0] + simple[1]);
    for (std::size_t count = 0; count <= limits::calls_in_flight; ++count) send(simple[2]);
    CHECK(calls.size() == limits::calls_in_flight);
  }
  CHECK(last().header.status() == pb::ResponseHeader::FATAL);
  CHECK(closed);
}

TEST_CASE("captured credentials are read, and written as they were") {
  const auto files = captured("credentials.hex");
  CHECK(TokenFile::decode(files[0]) == TokenFile{});
  CHECK(TokenFile::decode(files[1]).encode() == files[1]);
  CHECK(TokenFile::decode(files[2]).tokens.at(0).service == "127.0.0.1:28030");
  CHECK_THROWS_WITH(TokenFile::decode(files[1].substr(0, 20)), Contains("damaged"));

  const TokenFile large{.secrets = {{std::string(200, 'a'), std::string(300, 'b')}}};
  CHECK_THAT(boost::algorithm::hex(large.encode()), Contains("8FC861") && Contains("8E012C62"));
  CHECK(TokenFile::decode(large.encode()) == large);
}

}  // namespace
}  // namespace heddle::testing
