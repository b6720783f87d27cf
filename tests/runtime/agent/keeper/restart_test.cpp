#include <algorithm>
#include <csignal>

#include <boost/asio/io_context.hpp>
#include <capnp/any.h>
#include <capnp/message.h>
#include <capnp/serialize.h>
#include <catch2/catch.hpp>

#include "runtime/agent/keeper/keeper_launcher.hpp"
#include "runtime/agent/keeper/keeper_protocol.hpp"
#include "runtime/agent/keeper/system.hpp"
#include "runtime/base/net/framing.hpp"
#include "runtime/base/net/socket.hpp"
#include "tests/runtime/agent/keeper/node.hpp"

namespace heddle::testing {
namespace {

using namespace std::chrono_literals;

constexpr auto sleeper = "echo $$; exec sleep 1000";

/// An agent that writes frames and reads none. Its end is, to the keeper, what SIGKILL's would be.
class BareAgent {
 public:
  explicit BareAgent(const Node& node) {
    const auto endpoint = resolve(Address{.path = node.state() / keeper::socket_name}).front();
    socket_ = open_socket(endpoint);
    REQUIRE(::connect(socket_.get(), endpoint.get(), endpoint.size) == 0);
  }

  void send(const std::vector<Frame>& frames, std::size_t bytes_cut_off = 0) const {
    std::string bytes;
    for (const auto& frame : frames) append_frame(bytes, frame);
    bytes.resize(bytes.size() - bytes_cut_off);
    REQUIRE(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes));
  }

 private:
  Descriptor socket_;
};

/// The same message with one more number and one more text, and perhaps of another kind.
Frame of_a_later_version(const Frame& frame, std::optional<std::uint8_t> kind = {}) {
  capnp::FlatArrayMessageReader reader{
      kj::arrayPtr(reinterpret_cast<const capnp::word*>(frame.data()), frame.size())};
  auto old_root = reader.getRoot<capnp::AnyStruct>();
  auto old_body = old_root.getPointerSection()[0].getAs<capnp::AnyStruct>();
  const auto numbers = old_body.getDataSection();
  const auto pointers = old_body.getPointerSection();

  capnp::MallocMessageBuilder builder;
  auto root = builder.getRoot<capnp::AnyPointer>().initAsAnyStruct(1, 1);
  root.getDataSection()[0] = kind.value_or(old_root.getDataSection()[0]);
  auto body =
      root.getPointerSection()[0].initAsAnyStruct(numbers.size() / 8 + 1, pointers.size() + 1);
  *std::ranges::copy(numbers, body.getDataSection().begin()).out = 0xff;
  for (unsigned at = 0; at < pointers.size(); ++at) body.getPointerSection()[at].set(pointers[at]);
  body.getPointerSection()[pointers.size()].setAs<capnp::Text>("news");

  const auto words = capnp::messageToFlatArray(builder);
  const auto* first = reinterpret_cast<const std::uint64_t*>(words.begin());
  return {first, first + words.size()};
}

/// Leaves a keeper that has a task and no agent.
void leave_a_keeper(Node& node) {
  node.open();
  node.await_pids(node.start(node.script(sleeper)), 1);
  node.close();
}

TEST_CASE("all that a killed agent had written is handled before the next is welcomed") {
  Node node;
  leave_a_keeper(node);
  std::vector<Frame> frames{encode(keeper::Hello{})};
  for (int task = 0; task < 41; ++task) {
    auto launch = node.command({"true"});
    launch.env["PADDING"] = std::string(3000, 'x');  // So that it takes the keeper several reads.
    frames.push_back(encode(keeper::Start{launch}));
  }

  // The keeper wakes to find both agents waiting, and the last frame of the first cut short.
  const pid_t keeper = node.keeper().pid;
  ::kill(keeper, SIGSTOP);
  BareAgent{node}.send(frames, 8);
  const auto next = make_keeper_launcher(node.io(), node.state(), node.program, true);
  std::optional<std::size_t> held;
  next->open({.on_open = [&](const Launcher::Opened& opened) { held = opened.held.size(); },
              .on_ended = [](const AttemptKey&, const Outcome&) {}});
  node.io().poll();
  ::kill(keeper, SIGCONT);
  node.run_until([&] { return held.has_value(); });
  CHECK(*held == 1 + 40);
}

TEST_CASE("a time limit reaches a task that a new agent has adopted") {
  Node node;
  node.open();
  auto launch = node.script(sleeper);
  launch.time_limit = 1s;
  node.await_pids(node.start(launch), 1);
  const auto held = node.open().held.at(0);
  CHECK((held.outcome ? *held.outcome : node.await(launch.key)).state == State::timed_out);
}

TEST_CASE("tasks end when their keeper is killed and there is no agent") {
  Node node;
  node.open();
  const auto processes = node.await_pids(node.start(node.script(R"(
    trap '' TERM; echo $$
    (setsid sh -c 'echo $$; exec sleep 1000' &)
    exec sleep 1000)")),
                                         2);
  node.close();
  ::kill(node.keeper().pid, SIGKILL);
  node.run_until([&] { return std::ranges::none_of(processes, is_alive); });
  CHECK(node.open().held.empty());
}

TEST_CASE("a keeper serves a later agent, and passes over what it does not know") {
  Node node;
  leave_a_keeper(node);
  const auto launch = node.script("exit 5");
  const auto start = encode(keeper::Start{launch});
  BareAgent{node}.send({of_a_later_version(encode(keeper::Hello{})), of_a_later_version(start, 200),
                        of_a_later_version(start)});
  const auto held = node.open(true).held.at(1);
  CHECK((held.outcome ? *held.outcome : node.await(launch.key)).exit_code == 5);
}

TEST_CASE("an agent serves a later keeper, and passes over what it does not know") {
  Node node;
  const AttemptKey key{.job = 9};
  const auto ended = encode(keeper::Ended{key, {State::failed, 6}});
  std::string bytes;
  append_frame(bytes, of_a_later_version(ended, 200));
  append_frame(bytes, of_a_later_version(keeper::encode(keeper::Welcome{.held = {{key}}})));
  append_frame(bytes, of_a_later_version(ended));
  node.folder().write("words", bytes);
  node.program = node.folder().write("later", R"(#!/bin/sh
    exec 3<&0; cat "$2/../words" >&3; cat <&3 > /dev/null &)");
  permissions(node.program, std::filesystem::perms::owner_all);

  CHECK(node.open().held.at(0).key == key);
  CHECK(node.await(key).exit_code == 6);
}

}  // namespace
}  // namespace heddle::testing
