// What the API reads.
#include "runtime/gateways/http/body.hpp"
#include "runtime/gateways/http/message.hpp"
#include "runtime/gateways/http/submission.hpp"
#include "runtime/manager/validation.hpp"
#include "tests/fuzz/target.hpp"

namespace heddle::fuzz {
namespace {

void read_target(std::string_view input) {
  http::Request request;
  http::read_target(request, input);
  expect_round_trip([&] {
    http::Request next_page;
    http::read_target(next_page, "/" + http::to_target(request.query));
    return next_page.query == request.query;
  });
}

void read_posted_job(std::string_view input) {
  validate(http::read_submission(http::parse_object(input)).spec);
}

}  // namespace

std::vector<Target> http_targets() {
  return {
      {"http-target", read_target, {"/api/v1/nodes/a%2F1/drain?search=caf%C3%A9+run&all&limit=3"}},
      {"http-submission",
       read_posted_job,
       {R"({"command": ["a", 1], "each": ["x", {"argument": "y", "hosts": ["h"]}], "gpus": 0.5,
                "env": {"K": "v"}, "max": {"gpu": 2}, "after": [1], "cwd": "/tmp", "time": "1h"})",
        R"({"command": ["a"], "spark_conf": {"spark.executor.memory": "2g"}, "gang": true})"}}};
}

}  // namespace heddle::fuzz
