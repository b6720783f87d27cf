#include <catch2/catch.hpp>

#include "actors/application/application.hpp"
#include "actors/application/drivers/task_driver.hpp"

namespace heddle {
namespace {

/// A job of three tasks, which all run, and the record that a store would keep of it.
struct ThreeTasks {
  ThreeTasks() {
    driver.begin();
    for (std::uint64_t serial = 1; serial <= 3; ++serial)
      application.hear(Grant{.id = {0, serial}, .site = std::make_shared<Site>(Site{Place{"a"}})});
    update();
  }

  void end(std::uint32_t task, const Outcome& outcome) {
    driver.on_ended({1, 1, task, 1}, outcome);
    update();
  }

  void update() {
    auto attempts = std::move(history.attempts);
    attempts.resize(3);
    history = driver.take_update();
    for (const auto& each : history.attempts) attempts.at(each.attempt.key.task) = each;
    history.attempts = std::move(attempts);
  }

  Application application{
      {std::make_shared<JobSpec>(JobSpec{.tasks = 3}), "ann", {.app = 1, .most_running = 3}, 1},
      {}};
  TaskDriver& driver = application.driver_as<TaskDriver>();
  JobUpdate history;
};

TEST_CASE_METHOD(ThreeTasks, "a retry that has not heard of a later failure is sent back") {
  end(0, {State::failed, 1});
  const Rerun stale{TaskSet{{{0, 0}}}, history};
  end(1, {State::failed, 2});
  CHECK_FALSE(driver.rerun(stale));

  REQUIRE(driver.rerun({stale.tasks, history}));
  update();
  CHECK(history.standing.first_failure.value().index == 1);
  CHECK(history.standing.summary.counts.pending() == 1);
}

TEST_CASE_METHOD(ThreeTasks, "a retry is taken once, and successes meanwhile do not hold it up") {
  end(0, {State::failed, 1});
  const Rerun rerun{TaskSet{{{0, 0}}}, history};
  end(1, {State::succeeded, 0});
  CHECK(driver.rerun(rerun));
  CHECK_FALSE(driver.rerun(rerun));
}

TEST_CASE_METHOD(ThreeTasks, "news of an allocation that has been released changes nothing") {
  end(0, {State::succeeded, 0});
  CHECK(application.allocations().take_releases() == std::vector<GrantId>{{0, 1}});
  application.allocations().take_orders();
  application.hear(Evicted{{0, 1}});
  application.hear(Revoked{{0, 1}});
  CHECK(application.allocations().take_orders().empty());
  CHECK(driver.take_update().attempts.empty());
}

}  // namespace
}  // namespace heddle
