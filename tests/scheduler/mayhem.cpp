#include "tests/scheduler/mayhem.hpp"

#include <stdexcept>

#include "tests/scheduler/flaky_plugin.hpp"

namespace heddle::testing {

Mayhem::Mayhem(TestCluster& cluster, TestCluster::Options options, Dice& dice)
    : cluster_{cluster}, options_{std::move(options)}, dice_{dice}, devices_fail_{dice.one_in(2)} {
  while (faults_.empty()) {
    for (const auto fault : {&Mayhem::crash_manager, &Mayhem::fill_disk, &Mayhem::slow_disk,
                             &Mayhem::crash_machine, &Mayhem::crash_agent, &Mayhem::partition,
                             &Mayhem::delay, &Mayhem::crash_all, &Mayhem::fill_node_disk}) {
      if (!dice_.one_in(3)) faults_.push_back(fault);
    }
  }
  if (dice_.one_in(3)) faults_.push_back(&Mayhem::break_node);
  if (options_.elections) faults_.push_back(&Mayhem::fail_over);
  const bool fail_later = std::exchange(devices_fail_, false);
  for (auto count = 2 + dice_.below(3); count > 0; --count) {
    const auto plugin = std::make_shared<FlakyPlugin>("gpu", 2);
    plugin->before = [this](const auto&, const auto&) { meddle_with_device(); };
    cluster_.add_node(nodes_.emplace_back("n" + std::to_string(count)),
                      {.rack = count % 2 == 0 ? "even" : "odd",
                       .cpus = cpus_per_node,
                       .plugins = {plugin},
                       .plugin_deadline = 10s});
  }
  devices_fail_ = fail_later;
}

// Times are round, so that faults often fall on the same instant as messages and writes.
void Mayhem::plan() {
  later(dice_.pick({0ms, 0ms, 10ms, 20ms, 100ms, 1000ms, 2000ms}),
        std::bind_front(dice_.pick(faults_), this, dice_.pick(nodes_)));
}

void Mayhem::stop() {
  devices_fail_ = false;
  while (deeds_to_come_ > 0) cluster_.advance(1s);
}

void Mayhem::crash_manager(const std::string&) {
  has_manager_ = false;
  cluster_.crash_manager();
  mend_later([this] {
    if (dice_.one_in(4)) options_.node_timeout = dice_.pick({5s, 15s, 45s});
    restart_manager();
  });
}

// Other faults may fall in the midst of it.
void Mayhem::restart_manager() {
  has_manager_ = false;
  cluster_.restart_manager(options_);
  has_manager_ = true;
}

// The successor comes when the lease has run out, whether or not the old leader has woken by then.
void Mayhem::fail_over(const std::string&) {
  if (!std::exchange(has_manager_, false)) return;
  const auto pause = dice_.pick({1000ms, 4900ms, 5000ms, 5500ms, 8000ms, 40'000ms});
  cluster_.pause_manager(pause);
  later(pause + 2s, [] {});
  later(5s, [this] {
    restart_manager();
    ++failovers_;
  });
}

void Mayhem::fill_disk(const std::string&) {
  cluster_.fail_disk();
  mend_later([this] { cluster_.fail_disk(false); });
}

// It stays slow, since that is what opens the gap between a change and its commit.
void Mayhem::slow_disk(const std::string&) {
  cluster_.slow_disk(dice_.pick({0ms, 20ms, 200ms, 2000ms}));
}

void Mayhem::crash_machine(const std::string& node) {
  if (dice_.one_in(2)) partition(node);  // So that not even its connection is closed.
  cluster_.crash(node);
  mend_later([this, node] { cluster_.restart(node); });
}

void Mayhem::crash_agent(const std::string& node) {
  cluster_.crash_agent(node);
  mend_later([this, node] { cluster_.restart(node); });
}

void Mayhem::partition(const std::string& node) {
  cluster_.partition(node);
  mend_later([this, node] { cluster_.heal(node); });
}

void Mayhem::delay(const std::string& node) {
  cluster_.delay(node, dice_.pick({10ms, 100ms, 1000ms, 6000ms}));
  mend_later([this, node] { cluster_.delay(node, dice_.pick({0ms, 10ms})); });
}

void Mayhem::crash_all(const std::string&) {
  crash_manager({});
  for (const auto& node : nodes_) crash_agent(node);
}

void Mayhem::break_node(const std::string& node) {
  using enum TestCluster::NodeFault;
  broken_.insert(node);
  cluster_.break_node(node, dice_.pick({missing_files, cannot_start, tasks_fail}));
  mend_later([this, node] { cluster_.break_node(node, none); });
}

void Mayhem::fill_node_disk(const std::string& node) {
  cluster_.fill_disk(node);
  mend_later([this, node] { cluster_.fill_disk(node, false); });
}

void Mayhem::mend_later(Deed deed) {
  later(dice_.pick({0ms, 10ms, 1000ms, 3000ms, 3000ms, 12'000ms, 40'000ms, 90'000ms}),
        std::move(deed));
}

void Mayhem::later(std::chrono::milliseconds span, Deed deed) {
  ++deeds_to_come_;
  cluster_.after(span, [this, deed = std::move(deed)] {
    --deeds_to_come_;
    deed();
  });
}

void Mayhem::meddle_with_device() {
  if (!devices_fail_) return;
  cluster_.stall(dice_.pick({0ms, 0ms, 10ms, 200ms}));
  if (!dice_.one_in(40)) return;
  if (dice_.one_in(2)) throw std::runtime_error{"the driver has failed"};
  cluster_.stall(dice_.pick({11s, 40s}));
}

}  // namespace heddle::testing
