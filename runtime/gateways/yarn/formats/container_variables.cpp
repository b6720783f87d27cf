#include "runtime/gateways/yarn/formats/container_variables.hpp"

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "runtime/gateways/yarn/formats/call.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"

namespace heddle::yarn {
namespace {

constexpr std::string_view order_name = "HEDDLE_YARN_ORDER";
constexpr std::string_view site_name = "HEDDLE_YARN_SITE";
constexpr std::size_t piece_bytes = 96 * limits::kib;  // The kernel allows a variable 128.

std::string piece_name(std::string_view name, std::size_t index) {
  return fmt::format("{}_{}", name, index);
}

void pack_as(Environment& env, std::string_view name, const Message& message) {
  const auto text = to_base64(message.SerializeAsString());
  for (std::size_t index = 0; index * piece_bytes < text.size(); ++index)
    env[piece_name(name, index)] = text.substr(index * piece_bytes, piece_bytes);
}

template <class Parsed>
Parsed unpack_as(Environment& env, std::string_view name) {
  std::string text;
  for (std::size_t index = 0; const auto piece = env.extract(piece_name(name, index)); ++index)
    text += piece.mapped();
  if (text.empty()) throw Error{"only the agent of a cluster with --yarn can start a container"};
  return parse<Parsed>(from_base64(text));
}

}  // namespace

void pack(Environment& env, const pb::ContainerOrder& order) { pack_as(env, order_name, order); }
void pack(Environment& env, const pb::ContainerSite& site) { pack_as(env, site_name, site); }

pb::ContainerOrder unpack_order(Environment& env) {
  return unpack_as<pb::ContainerOrder>(env, order_name);
}

pb::ContainerSite unpack_site(Environment& env) {
  return unpack_as<pb::ContainerSite>(env, site_name);
}

}  // namespace heddle::yarn
