#include <array>

#include <fmt/format.h>

#include "protocol/model/causes.hpp"
#include "protocol/model/host_names.hpp"
#include "protocol/model/text.hpp"
#include "runtime/client/forms/json_reports.hpp"
#include "runtime/client/forms/values.hpp"
#include "runtime/gateways/http/routes.hpp"

namespace heddle::http {
namespace {

const std::string& node_in(const Context& context, const Exchange& exchange) {
  const auto& name = exchange.operand(0);
  const auto& nodes = context.manager.store.nodes();
  if (nodes.contains(name) || !HostNames::of(std::views::keys(nodes)).candidates(name).empty())
    return name;
  const auto names = std::views::keys(nodes);
  throw Refusal{
      status::not_found,
      make_error("no_such_node", name, nearest(name, std::vector(names.begin(), names.end())))};
}

void drain(const Context& context, Exchange& exchange) {
  const auto& node = node_in(context, exchange);
  auto reason = member(exchange.object({"reason"}), "reason", as_it_is).value_or("");
  exchange.order(wire::Drain{node, std::move(reason)});
}

template <class Order>
void order_for_node(const Context& context, Exchange& exchange) {
  exchange.object({});
  exchange.order(Order{node_in(context, exchange)});
}

void reload(const Context&, Exchange& exchange) {
  exchange.object({});
  exchange.ask<wire::Reloaded>(wire::Reload{}, [](Exchange& self, const wire::Reloaded& done) {
    self.answer({.body = warnings_as_json(done.warnings)});
  });
}

void list_tokens(const Context&, Exchange& exchange) {
  exchange.ask<wire::TokenList>(
      wire::ListTokens{}, [](Exchange& self, const wire::TokenList& list) {
        self.answer_part_of(list.tokens, [](auto page) { return as_json(page); });
      });
}

Role parse_role(const std::string& name) {
  if (const auto role = enumerator_named<Role>(name)) return *role;
  throw Error{fmt::format("{} is none of user, admin and agent", quote(name))};
}

void create_token(const Context&, Exchange& exchange) {
  const auto body = exchange.object({"user", "role"});
  const auto role = member(body, "role", parse_role).value_or(Role::user);
  const auto user = member(body, "user", as_it_is);
  if (user.has_value() == (role == Role::agent))
    throw Error{"a token needs a user, unless it is for agents"};
  exchange.ask<NewToken>(
      wire::CreateToken{user.value_or(""), role}, [](Exchange& self, const NewToken& token) {
        self.answer_json({{"id", token.status.id}, {"token", token.secret}}, status::created);
      });
}

void revoke_token(const Context&, Exchange& exchange) {
  exchange.order(wire::RevokeToken{exchange.operand(0)});
}

constexpr auto admin_table = std::to_array<Route>({
    {"POST", "nodes/*/drain", "", drain},
    {"POST", "nodes/*/resume", "", order_for_node<wire::Resume>},
    {"POST", "nodes/*/forget", "", order_for_node<wire::Forget>},
    {"POST", "reload", "", reload},
    {"GET", "tokens", "offset limit", list_tokens},
    {"POST", "tokens", "", create_token},
    {"DELETE", "tokens/*", "", revoke_token},
});

}  // namespace

std::span<const Route> admin_routes() { return admin_table; }

}  // namespace heddle::http
