#include "runtime/gateways/yarn/manager/submission.hpp"

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/gateways/yarn/container/container.hpp"
#include "runtime/gateways/yarn/formats/credentials.hpp"
#include "runtime/gateways/yarn/formats/ids.hpp"
#include "runtime/gateways/yarn/formats/launch_context.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"
#include "runtime/manager/store/records.hpp"

namespace heddle::yarn {
namespace {

// A failing Spark driver reports its end only on what its own files say is the last attempt.
constexpr std::int32_t usual_attempts = 2;

/// YARN insists on "root." before a path, and Heddle's own files do not.
std::string queue_named(const std::string& name) {
  const bool lacks_root = name.find('.') != std::string::npos && !name.starts_with("root.");
  return lacks_root ? "root." + name : name;
}

MasterState master_state_of(const pb::Submit::Context& context) {
  if (std::cmp_greater(context.tags_size(), limits::application_tags))
    throw Error{fmt::format("an application may have {} tags", limits::application_tags)};
  MasterState master{.unmanaged = context.unmanaged(),
                     .type = clip(context.type(), limits::name_bytes),
                     .submitted_ms = stored::calendar_ms()};
  for (const auto& tag : context.tags()) master.tags.push_back(clip(tag, limits::name_bytes));
  return master;
}

}  // namespace

Submitted read_submission(const pb::Submit::Context& context, const std::string& user,
                          const std::string& master_key, const Policy& policy) {
  if (context.id().number() <= 0 || context.id().cluster() < 0)
    throw Error{"the application has no id; get one from getNewApplication"};
  if (!context.label().empty())
    throw Error{"Heddle takes a node label with each request, and not for a whole application"};
  const auto attempts = context.attempts() > 0 ? context.attempts() : usual_attempts;
  Submitted submitted{
      .job = {.name = context.name().empty() ? "N/A" : clip(context.name(), limits::name_bytes),
              .queue = queue_named(context.queue()),
              // Still the agent's own program after an upgrade has replaced the file.
              .command = {"/proc/self/exe", container_verb},
              .retries = std::min<std::uint32_t>(attempts, limits::master_attempts) - 1,
              .key = to_string(context.id())},
      .master = master_state_of(context)};
  auto& job = submitted.job;
  if (context.has_priority()) job.priority = context.priority().value();
  job.preemptible = std::ranges::any_of(
      context.tags(), [](const std::string& tag) { return to_lower(tag) == "preemptible"; });
  if (context.unmanaged()) return submitted;

  const bool has_request = context.master_requests_size() > 0;
  job.resources = to_amounts(has_request ? context.master_requests(0).size() : context.size());
  if (has_request) job.label = context.master_requests(0).label();

  check(context.master(), !policy.fetch.empty());
  TokenFile::decode(context.master().credentials());  // Its node is to add a token to them.
  auto order = order_for(context.id(), user, policy);
  *order.mutable_context() = context.master();
  order.set_master_key(master_key);
  order.set_submitted_ms(submitted.master.submitted_ms);
  pack(job.env, order);
  return submitted;
}

pb::ContainerOrder order_for(const pb::ApplicationId& id, const std::string& user,
                             const Policy& policy) {
  pb::ContainerOrder order;
  *order.mutable_application() = id;
  order.add_accounts(user);
  order.add_accounts(policy.account);
  return order;
}

std::string clip(std::string text, std::size_t bytes) {
  const auto continues = [&] { return (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80U; };
  if (text.size() <= bytes) return text;
  while (bytes > 0 && continues()) --bytes;
  text.resize(bytes);
  return text;
}

}  // namespace heddle::yarn
