#include <fmt/core.h>

#include "runtime/cli/common_options.hpp"
#include "runtime/cli/verbs.hpp"
#include "runtime/net/credentials.hpp"

namespace heddle::cli {

int verbs::create_token(const Invocation& invocation) {
  ClusterChoice cluster;
  std::string user;
  bool admin = false;
  bool agent = false;
  invocation.parse({cluster.option(), text_option("user", "NAME", "Whom its jobs run as", user),
                    switch_option("admin", "Let it run the cluster, and everyone's jobs", admin),
                    switch_option("agent", "Make it for agents, and for no user", agent)});
  if (agent && (admin || !user.empty())) throw invocation.misuse("--agent goes alone");
  if (!agent && user.empty()) throw invocation.misuse("--user NAME is missing");

  auto client = cluster.connect();
  auto credentials = read_credentials(*cluster.find());
  const auto role = admin ? Role::admin : Role::user;
  const auto token = client.create_token(user, agent ? Role::agent : role);
  credentials.token = token.secret;
  print(fmt::format("{}# To take it back: heddle token revoke {}\n", to_text(credentials),
                    token.status.id));
  return 0;
}

int verbs::list_tokens(const Invocation& invocation) {
  ClusterChoice cluster;
  Format format;
  invocation.parse({cluster.option(), format.option()});
  format.print(cluster.connect().tokens());
  return 0;
}

int verbs::revoke_token(const Invocation& invocation) {
  ClusterChoice cluster;
  const auto operands = invocation.parse({cluster.option()});
  cluster.connect().revoke_token(operands.front());
  return 0;
}

}  // namespace heddle::cli
