#include "runtime/gateways/yarn/formats/ids.hpp"

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::yarn {
namespace {

std::string digits_of(const pb::ApplicationId& id) {
  return fmt::format("{}_{:04}", id.cluster(), id.number());
}

}  // namespace

std::string to_string(const pb::ApplicationId& id) { return "application_" + digits_of(id); }

std::string to_string(const pb::AttemptId& id) {
  return fmt::format("appattempt_{}_{:06}", digits_of(id.application()), id.number());
}

std::string to_string(const pb::ContainerId& id) {
  return fmt::format("container_{}_{:02}_{:06}", digits_of(id.attempt().application()),
                     id.attempt().number(), id.number());
}

std::string to_string(const pb::NodeId& id) { return fmt::format("{}:{}", id.host(), id.port()); }

pb::ApplicationId application_id(std::string_view name) {
  auto parts = split_list(name, '_');
  parts.resize(3);
  pb::ApplicationId id;
  id.set_cluster(to_number<std::int64_t>(parts[1]).value_or(0));
  id.set_number(to_number<std::int32_t>(parts[2]).value_or(0));
  return id;
}

pb::AttemptId attempt_id(const pb::ApplicationId& application, std::uint32_t number) {
  pb::AttemptId id;
  *id.mutable_application() = application;
  id.set_number(static_cast<std::int32_t>(number));
  return id;
}

pb::ContainerId container_id(const pb::AttemptId& attempt, std::uint32_t task) {
  pb::ContainerId id;
  *id.mutable_attempt() = attempt;
  id.set_number(std::int64_t{task} + 1);
  return id;
}

pb::NodeId node_id(const std::string& host, std::uint16_t port) {
  pb::NodeId id;
  id.set_host(host);
  id.set_port(port);
  return id;
}

std::optional<std::uint32_t> task_of(const pb::ContainerId& id) {
  if (id.number() < 1 || id.number() > limits::tasks_per_job) return std::nullopt;
  return id.number() - 1;
}

}  // namespace heddle::yarn
