// An application's deadlines and attempts, with time as a value.

#include <catch2/catch.hpp>

#include "actors/application/drivers/owner_driver.hpp"
#include "protocol/model/limits.hpp"
#include "runtime/gateways/yarn/manager/reports.hpp"
#include "runtime/gateways/yarn/manager/submission.hpp"

namespace heddle::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Tasks = std::vector<std::uint32_t>;

/// Its master is task 0, and has been granted task 1.
struct Granted {
  Granted() {
    application.begin();
    grant(master_priority);
    application.serve(MasterAddress{});
    application.serve(Allocate{{.asks = {{1, {}, {{"*", 1}}}}}});
    grant(1);
    REQUIRE(heartbeat().granted == Tasks{1});
    allocations.take_orders();
  }

  void grant(int priority) {
    application.on_grant(Grant{.id = {0, serial++},
                               .priority = priority,
                               .site = std::make_shared<Site>(Site{Place{"a1"}})});
  }
  void end(std::uint32_t task, const Outcome& outcome) {
    application.on_ended({1, 1, task, 1}, outcome);
  }
  TaskStatus last_change() { return application.take_update().attempts.back().attempt.status; }
  JobState job_state() { return application.take_update().standing; }

  Delivery heartbeat() { return application.serve(Allocate{}); }
  void start(const std::string& node) { application.serve(StartContainer{1, node}); }

  Allocations allocations;
  OwnerDriver application{allocations,
                          {std::make_shared<JobSpec>(JobSpec{.retries = 1}), "ann", {.app = 1}, 1},
                          {},
                          false};
  std::uint64_t serial = 0;
};

TEST_CASE_METHOD(Granted, "a container that is never started expires") {
  const auto expiry = TimePoint{} + limits::time_to_start;
  CHECK(application.next_deadline() == expiry);
  application.advance(expiry - 1ms);
  CHECK(allocations.take_releases().empty());
  application.advance(expiry);
  CHECK(allocations.take_releases() == std::vector<GrantId>{{0, 1}});
  CHECK(heartbeat().ended == Tasks{1});
  const auto ended = last_change();
  CHECK(yarn::exit_status(ended) == -100);
  CHECK_THAT(ended.message, Contains("not started within 10m"));
  CHECK_THROWS_WITH(start("a1"), Contains("expired"));
}

TEST_CASE_METHOD(Granted, "a container starts once, on its own node, and then does not expire") {
  CHECK_THROWS_WITH(start("b1"), Contains("another node"));
  start("a1");
  CHECK_THROWS_WITH(start("a1"), Contains("started before"));
  CHECK(allocations.take_orders().size() == 1);
  application.advance(TimePoint{} + limits::time_to_start);
  CHECK(allocations.take_releases().empty());
}

TEST_CASE_METHOD(Granted, "a silent master is replaced") {
  application.advance(TimePoint{} + limits::master_silence);
  CHECK_FALSE(application.is_present(1));
  CHECK(application.is_present(2));
  CHECK(std::get<wire::Stop>(allocations.take_orders().at(0).what).key.task == 0);
  CHECK(application.take_demand().asks.back().priority == master_priority);
}

TEST_CASE_METHOD(Granted, "a master that is lost or preempted uses up no attempt") {
  const auto state = GENERATE(State::lost, State::preempted, State::failed);
  end(0, {state, 3});
  grant(master_priority);
  end(2, {State::failed, 3});
  CHECK(application.is_over() == (state == State::failed));
}

TEST_CASE_METHOD(Granted, "a master that has finished and does not exit is stopped") {
  application.serve(Ending{State::succeeded, 0});
  application.advance(TimePoint{} + limits::master_farewell);
  CHECK(std::get<wire::Stop>(allocations.take_orders().at(0).what).key.task == 0);
  end(0, {State::cancelled, 143});
  CHECK(job_state().summary.state == State::succeeded);
}

TEST_CASE_METHOD(Granted, "an end stays stored until the master has shown that it heard") {
  start("a1");
  end(1, {State::out_of_memory, 137});
  CHECK(yarn::exit_status(last_change()) == -104);
  CHECK(heartbeat().ended == Tasks{1});
  CHECK(job_state().master->unreported == Tasks{1});
  CHECK(heartbeat().ended.empty());
  CHECK(job_state().master->unreported.empty());
}

TEST_CASE("an application agrees to preemption by its tag") {
  yarn::pb::Submit::Context context;
  context.mutable_id()->set_number(1);
  context.set_unmanaged(true);
  context.add_tags("nightly");
  CHECK_FALSE(yarn::read_submission(context, "ann", "key", {}).job.preemptible);
  context.add_tags("Preemptible");
  CHECK(yarn::read_submission(context, "ann", "key", {}).job.preemptible);
}

}  // namespace
}  // namespace heddle::testing
