#include "actors/messages.hpp"

#include <catch2/catch.hpp>

#include "actors/device/device_actor.hpp"
#include "actors/serialise.hpp"
#include "runtime/base/loop/virtual_loop.hpp"
#include "runtime/config/load.hpp"

namespace heddle {
namespace {

template <class Message>
Message through_bytes(const Message& message, caf::actor_system& system) {
  return deserialise<Message>(
      nlohmann::json::from_cbor(nlohmann::json::to_cbor(serialise(message))), system);
}

TEST_CASE("every message of every actor survives as bytes, and differs from the others") {
  VirtualLoop loop{std::nullopt};
  std::set<nlohmann::json> seen;
  const auto try_all = [&]<class... Each>(const std::variant<Each...>&) {
    using Message = std::variant<Each...>;
    for (const auto& message : {Message{Each{}}...}) {
      CHECK(serialise(through_bytes(message, loop.actors())) == serialise(message));
      seen.insert(serialise(message));
    }
    CHECK(std::exchange(seen, {}).size() == sizeof...(Each));
  };
  try_all(NodeMessage{});
  try_all(QueueMessage{});
  try_all(ApplicationMessage{});
  try_all(DeviceMessage{});
}

TEST_CASE("a question that has been through bytes keeps its content, and the way back") {
  VirtualLoop loop{std::nullopt};
  ActorContext actors{loop.actors()};
  const Inbox inbox{actors};
  std::vector<std::string> heard;
  const auto config = std::make_shared<const Config>(config_from_toml("[queues.lab]", "").config);
  const msg::Reconfigure question{config,
                                  inbox.once<Result<wire::Reloaded>>(
                                      [&](const auto& result) { heard = result.value.warnings; })};
  CHECK_THAT(serialise(question).dump(), Catch::Contains("root.lab"));

  const auto copy = through_bytes(question, loop.actors());
  CHECK(copy.config->root.children.at(0).path == "root.lab");
  copy.reply.send({.value = {{"first"}}});
  copy.reply.send({.value = {{"second"}}});
  loop.settle();
  CHECK(heard == std::vector<std::string>{"first"});
}

TEST_CASE("what arrives for an inbox that has gone is dropped") {
  VirtualLoop loop{std::nullopt};
  ActorContext actors{loop.actors()};
  int ticks = 0;
  std::optional<Inbox> inbox{actors};
  const auto lasting = inbox->each<Tick>([&](Tick) { ++ticks; });
  const auto reply = inbox->once<Tick>([&](Tick) { ++ticks; });
  lasting.send({});
  lasting.send({});
  loop.settle();
  REQUIRE(ticks == 2);

  lasting.send({});
  reply.send({});
  inbox.reset();
  loop.settle();
  CHECK(ticks == 2);
}

}  // namespace
}  // namespace heddle
