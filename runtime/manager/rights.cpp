#include "runtime/manager/rights.hpp"

#include <algorithm>

#include "protocol/model/causes.hpp"

namespace heddle {
namespace {

bool administers(const Identity& caller, const QueueConfig& queue, const std::string& leaf) {
  if (leaf != queue.path && !leaf.starts_with(queue.path + '.')) return false;
  const auto& acl = queue.administer_acl;
  const auto is_named = [&](const std::string& group) { return acl.groups.contains(group); };
  const auto below = [&](const QueueConfig& child) { return administers(caller, child, leaf); };
  return acl.users.contains(caller.user) || std::ranges::any_of(caller.groups, is_named) ||
         std::ranges::any_of(queue.children, below);
}

bool oversees(const Identity& caller, const JobSummary& job, const Config& config) {
  return caller.role == Role::admin ||
         (config.acls_enabled && administers(caller, config.root, job.queue));
}

}  // namespace

void require_admin(const Identity& caller, std::string_view deed) {
  if (caller.role == Role::admin) return;
  throw wire::Forbidden{make_error("not_admin", deed, caller.user)};
}

void require_owner(const Identity& caller, const JobSummary& job, const Config& config,
                   std::string_view deed) {
  if (!oversees(caller, job, config)) require_account(caller, job, deed);
}

void require_holder(const Identity& caller, const JobSummary& job, const Config& config) {
  if (job.held_by.empty() || job.held_by == caller.user || oversees(caller, job, config)) return;
  throw wire::Forbidden{make_error("held_by_other", job.held_by, job.id)};
}

void require_account(const Identity& caller, const JobSummary& job, std::string_view deed) {
  if (caller.role == Role::admin || caller.user == job.user) return;
  throw wire::Forbidden{make_error("not_owner", job.id, job.user, deed)};
}

}  // namespace heddle
