#include "runtime/daemon/yarn_gateway.hpp"

#include <fmt/core.h>

#include "protocol/model/text.hpp"
#include "runtime/daemon/accounts.hpp"
#include "runtime/gateways/yarn/manager/gateway.hpp"
#include "runtime/gateways/yarn/peer.hpp"
#include "runtime/manager/context.hpp"

namespace heddle {
namespace {

yarn::Policy policy_of(const YarnOptions& options) {
  const auto address = parse_address(options.listen);
  if (address.is_unix()) throw Error{"--yarn takes HOST:PORT", Error::Kind::usage};
  if (!options.open && !yarn::is_loopback(address)) {
    throw Error{fmt::format("whoever can reach {} could run commands as {}, since YARN's clients "
                            "prove nothing; listen on 127.0.0.1, or add --yarn-open",
                            printable(options.listen), printable(options.user)),
                Error::Kind::usage};
  }
  const auto uid = uid_of(options.user);
  if (uid.value_or(0) == 0) {
    throw Error{fmt::format("--yarn-user needs an account other than root's, and {} is {}",
                            quote(options.user), uid ? "root's" : "none"),
                Error::Kind::usage};
  }
  return {options.open, options.user, options.fetch, ::geteuid(), name_of, groups_of};
}

}  // namespace

void check_gateway(const YarnOptions& options) { policy_of(options); }

YarnGateway::YarnGateway(AsioLoop& loop, Manager& manager, const YarnOptions& options)
    : service_{yarn::make_gateway(manager.context(), policy_of(options))},
      server_{loop, options.listen, *service_} {}

}  // namespace heddle
