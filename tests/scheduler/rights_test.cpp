#include "protocol/model/limits.hpp"
#include "tests/scheduler/story.hpp"

namespace heddle::testing {
namespace {

constexpr const char* guarded_queues = R"(
  [queues.ml]
  capacity = "50%"
  submit_acl = { users = ["ann"], groups = ["vision"] }
  administer_acl = { users = ["lead"], groups = ["leads"] }
  [queues.mlops]
  capacity = "50%"
  administer_acl = "*"
)";

struct Shared {
  Shared() { cluster.add_node("n1", {}); }

  Client user(const std::string& name, const Strings& groups = {}) {
    return cluster.client(name, groups, Role::user);
  }
  static JobSpec in(const std::string& queue) { return {.queue = queue, .command = {"task"}}; }

  static std::string logs(Client& client, JobId job) {
    std::string seen;
    client.watch(
        job, {.on_output = [&](const auto&, auto, auto bytes) { seen += bytes; }, .follow = false});
    return seen;
  }

  TestCluster cluster{{.config = {.toml = guarded_queues},
                       .offers_follow_events = true,
                       .script = {.output = "secret"}}};
};

TEST_CASE_METHOD(Shared, "only its owner or an admin may read a job's logs or cancel it") {
  auto ann = user("ann");
  auto bo = user("bo");
  auto admin = cluster.client("root");
  const auto job = ann.submit(in("mlops"));
  CHECK_THROWS_WITH(logs(bo, job), Contains("belongs to 'ann'") && Contains("read its logs"));
  CHECK_THROWS_WITH(bo.cancel(job), Contains("only its owner or an admin may cancel it"));
  CHECK(bo.show(job).job.state == State::running);

  CHECK(logs(ann, job) == "secret");
  CHECK(logs(admin, job) == "secret");
  (GENERATE(true, false) ? ann : admin).cancel(job);
  CHECK(bo.wait(job).state == State::cancelled);
}

TEST_CASE_METHOD(Shared, "a queue's ACLs say who submits there, and who looks after its jobs") {
  CHECK_THROWS_WITH(user("bo").submit(in("ml")), Contains("may not submit"));
  const auto job = user("bo", {"vision"}).submit(in("ml"));
  const auto elsewhere = user("ann").submit(in("mlops"));

  auto lead = GENERATE(true, false) ? user("lead") : user("cy", {"staff", "leads"});
  CHECK_THROWS_WITH(lead.cancel(elsewhere), Contains("only its owner"));
  lead.cancel(job);
  CHECK(cluster.job(job).state == State::cancelled);
}

TEST_CASE_METHOD(Shared, "only an admin runs the cluster, and an agent's token serves no client") {
  auto ann = user("ann");
  const auto refused = Contains("only an admin may");
  CHECK_THROWS_WITH(ann.drain("n1"), refused);
  CHECK_THROWS_WITH(ann.resume("n1"), refused);
  CHECK_THROWS_WITH(ann.forget("n1"), refused);
  CHECK_THROWS_WITH(ann.reload(), refused);
  CHECK_THROWS_WITH(ann.create_token("ann", Role::admin), refused);
  CHECK_THROWS_WITH(ann.tokens(), refused);
  CHECK_THROWS_WITH(ann.revoke_token("0"), refused);
  CHECK_THROWS_WITH(cluster.client("", {}, Role::agent).jobs(), Contains("for agents only"));
}

TEST_CASE_METHOD(Shared, "revoking a token ends its connections, and leaves its jobs") {
  auto ann = user("ann");
  const auto job = ann.submit(in("ml"));
  auto admin = cluster.client("root");
  const auto tokens = admin.tokens();
  const auto id = std::ranges::find(tokens, "ann", &TokenStatus::user)->id;
  CHECK_THROWS_WITH(admin.revoke_token(id.substr(0, 4)), Contains("there is no token"));
  admin.revoke_token(id);
  CHECK_THROWS_WITH(ann.jobs(), Contains("revoked"));
  CHECK(running(cluster, job) == 1);
  CHECK_THROWS_WITH(admin.create_token("a b"), Contains("cannot name a user"));
}

TEST_CASE_METHOD(Shared, "one user's connections are limited, and another's are not held up") {
  std::vector<Client> clients;
  clients.reserve(limits::connections_per_user);
  while (clients.size() < limits::connections_per_user) clients.push_back(user("ann"));
  CHECK_THROWS_WITH(user("ann").jobs(), Contains("limit of 2000 connections"));
  CHECK(user("bo").jobs().empty());
  clients.pop_back();
  cluster.advance(0s);
  CHECK(user("ann").jobs().empty());
}

}  // namespace
}  // namespace heddle::testing
