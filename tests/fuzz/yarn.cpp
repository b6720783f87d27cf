// What YARN's clients send.
#include "runtime/gateways/yarn/container/container.hpp"
#include "runtime/gateways/yarn/formats/credentials.hpp"
#include "runtime/gateways/yarn/formats/launch_context.hpp"
#include "runtime/gateways/yarn/manager/ask_table.hpp"
#include "runtime/gateways/yarn/manager/submission.hpp"
#include "runtime/gateways/yarn/rpc/connection.hpp"
#include "runtime/manager/validation.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/runtime/gateways/yarn/frames.hpp"

namespace heddle::fuzz {
namespace {

using namespace yarn;

/// Notes the calls that a stream of bytes makes.
class Listener final : public Service {
 public:
  std::vector<std::string> calls_in(std::string_view stream, std::size_t piece_bytes) && {
    bool closed = false;
    const auto connection =
        std::make_shared<Connection>(*this, std::nullopt, [&](std::string_view frame, bool last) {
          expect(!std::exchange(closed, last), "nothing follows the last frame");
          expect_round_trip([&] { return testing::read_response(frame).header.has_status(); });
        });
    for (std::size_t at = 0; at < stream.size(); at += piece_bytes)
      connection->take(stream.substr(at, piece_bytes));
    return std::move(calls_);
  }

 private:
  bool takes_claims() const override { return true; }
  std::string password_for(const std::string&) const override { return "not in any input"; }
  void serve(const Call& call) override {
    expect(!call.caller.identifier, "no token is proved without its password");
    calls_.push_back(call.method + call.request);
    call.unsupported();
  }

  std::vector<std::string> calls_;
};

void read_connection(std::string_view input) {
  expect(
      Listener{}.calls_in(input, input.size()) == Listener{}.calls_in(input, 1 + input.size() % 7),
      "pieces of any size give the same calls");
}

void read_credentials(std::string_view input) {
  const auto file = TokenFile::decode(input);
  expect_round_trip([&] { return TokenFile::decode(file.encode()) == file; });
}

void read_application(std::string_view input) {
  const auto context = parse<pb::Submit>(input).context();
  auto job = validate(read_submission(context, "ann", "key", {.fetch = {"fetch"}}).job);
  if (context.unmanaged()) return;
  expect_round_trip([&] {
    return launch_script(unpack_order(job.env).context(), "/logs", {}) ==
           launch_script(context.master(), "/logs", {});
  });
}

void read_requests(std::string_view input) {
  static const ClusterView view{{{{.name = "a1", .rack = "r1"}}}, std::make_shared<Config>(), {}};
  AskTable ask_table;
  for (const auto& ask : ask_table.translate(parse<pb::Allocate>(input), view))
    expect(ask.priority > master_priority, "no request passes for the master's");
}

std::string stream_in(const std::string& file) {
  std::string stream;
  for (const auto& frame : testing::captured(file, "C ")) stream += frame;
  return stream;
}

pb::ResourceRequest request_for(const std::string& place) {
  pb::ResourceRequest request;
  request.set_place(place);
  request.set_count(2);
  request.mutable_size()->set_memory_mb(896);
  auto& entry = *request.mutable_size()->add_entries();
  entry.set_name("disk");
  entry.set_value(2);
  entry.set_unit("G");
  return request;
}

std::string application_seed() {
  pb::Submit submit;
  auto& context = *submit.mutable_context();
  context.mutable_id()->set_number(1);
  context.set_name("métier");
  *context.add_master_requests() = request_for("*");
  auto& master = *context.mutable_master();
  master.set_credentials(testing::captured("credentials.hex").back());
  master.add_command("{{JAVA_HOME}}/bin/java 1> <LOG_DIR>/stdout");
  master.add_variables()->set_name("CLASSPATH");
  master.mutable_variables(0)->set_value("{{PWD}}<CPS>${CLASSPATH}");
  master.add_files()->set_link("__pyfiles__/lib.py");
  auto& url = *master.mutable_files(0)->mutable_source()->mutable_url();
  url.set_scheme("file");
  url.set_path("/staging/lib.py");
  return submit.SerializeAsString();
}

std::string requests_seed() {
  pb::Allocate call;
  for (const auto* place : {"*", "/r1", "a1", "127.0.0.1"}) *call.add_asks() = request_for(place);
  return call.SerializeAsString();
}

}  // namespace

std::vector<Target> yarn_targets() {
  return {{"hadoop-ipc", read_connection, {stream_in("simple-call.hex"), stream_in("sasl-am.hex")}},
          {"hadoop-credentials", read_credentials, testing::captured("credentials.hex")},
          {"yarn-application", read_application, {application_seed()}},
          {"yarn-requests", read_requests, {requests_seed()}}};
}

}  // namespace heddle::fuzz
