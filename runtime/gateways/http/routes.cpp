#include "runtime/gateways/http/routes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/client/forms/enumerator.hpp"
#include "runtime/client/forms/values.hpp"

namespace heddle::http {

const JobRecord& job_in(const Context& context, const Exchange& exchange) try {
  return context.manager.record_of(parse_job_id(exchange.operand(0)));
} catch (const Error& fault) {
  throw Refusal{status::not_found, fault};
}

std::optional<std::set<State>> states_in(const Exchange& exchange) {
  const auto names = exchange.text("state");
  if (!names) return std::nullopt;
  std::set<State> states;
  for (const auto& name : split_list(*names)) {
    const auto state = enumerator_named<State>(to_lower(name));
    if (!state)
      throw Error{fmt::format("state: {} is not one; try pending, running or failed", quote(name))};
    states.insert(*state);
  }
  return states;
}

std::string search_in(const Exchange& exchange) {
  return to_lower(trim(exchange.text("search").value_or("")));
}

}  // namespace heddle::http
