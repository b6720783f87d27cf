#include "runtime/gateways/yarn/formats/launch_context.hpp"

#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/process_text.hpp"
#include "protocol/model/text.hpp"
#include "runtime/gateways/yarn/formats/call.hpp"
#include "runtime/gateways/yarn/formats/tokens.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;
using Context = pb::LaunchContext;

constexpr std::size_t path_bytes = 4096;

/// Letters, digits and `others`, and no digit first.
bool is_word(std::string_view text, std::string_view others) {
  const auto fits = [&](unsigned char c) {
    return std::isalnum(c) != 0 || others.find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, fits);
}

void check_source(const Context::Source& source, bool can_fetch) {
  const auto& url = source.url();
  const auto text = to_string(url);
  refuse_nul(text);
  if (source.type() == Context::Source::PATTERN)
    throw Error{
        fmt::format("{} is of the type PATTERN, which Heddle does not unpack", quote(text))};
  if (!url.path().starts_with('/') || !is_word(url.scheme(), "+.-") || text.starts_with('-'))
    throw Error{fmt::format("{} is not a URL with an absolute path", quote(text))};
  if (is_local(url) || can_fetch) return;
  throw Error{fmt::format(
      "the nodes cannot fetch {}: use file:// on a shared folder, or give the manager --yarn-fetch "
      "with a command for {}://",
      quote(text), url.scheme())};
}

// One link within another would be made in whatever an archive had put there.
void check_links(const Context& context) {
  std::set<fs::path> links;
  for (const auto& file : context.files()) {
    refuse_nul(file.link());
    const auto link = fs::path{file.link().substr(0, path_bytes)}.lexically_normal();
    if (file.link().size() > path_bytes || link.is_absolute() || !link.has_filename() ||
        link == "." || std::ranges::count(fs::path{file.link()}, "..") > 0) {
      throw Error{fmt::format("{} is not a name in the container's folder", quote(file.link()))};
    }
    if (!links.insert(link).second)
      throw Error{fmt::format("two files have the name {}", quote(file.link()))};
  }
  const auto nested = std::ranges::adjacent_find(links, [](const auto& outer, const auto& inner) {
    return inner.native().starts_with(outer.native() + '/');
  });
  if (nested == links.end()) return;
  throw Error{fmt::format("the file {} would be inside the file {}",
                          quote(std::next(nested)->native()), quote(nested->native()))};
}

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

void check(const Context& context, bool can_fetch) {
  if (context.ByteSizeLong() > limits::launch_context_bytes ||
      std::cmp_greater(std::max(context.files_size(), context.variables_size()),
                       limits::launch_context_entries)) {
    throw Error{fmt::format("a launch context may have {} KiB, {} files and as many variables",
                            limits::launch_context_bytes / limits::kib,
                            limits::launch_context_entries)};
  }
  if (context.services_size() > 0) {
    throw Exception{java::no_service,
                    fmt::format("Heddle's nodes have no service {}; for Spark, turn "
                                "spark.shuffle.service.enabled off",
                                quote(context.services(0).name()))};
  }
  if (context.command_size() == 0) throw Error{"the launch context has no command"};
  for (const auto& word : context.command()) refuse_nul(word);
  for (const auto& variable : context.variables()) {
    refuse_nul(variable.value());
    if (!is_word(variable.name(), "_"))
      throw Error{fmt::format("{} cannot name an environment variable", quote(variable.name()))};
  }
  for (const auto& file : context.files()) check_source(file.source(), can_fetch);
  check_links(context);
}

bool is_local(const Context::Url& url) { return to_lower(url.scheme()) == "file"; }

std::string to_string(const Context::Url& url) {
  return fmt::format("{}://{}{}{}{}", url.scheme(), url.user().empty() ? "" : url.user() + '@',
                     url.host(), url.port() > 0 ? fmt::format(":{}", url.port()) : "", url.path());
}

void pack(Environment& env, const pb::ContainerOrder& order) { pack_as(env, order_name, order); }
void pack(Environment& env, const pb::ContainerSite& site) { pack_as(env, site_name, site); }

pb::ContainerOrder unpack_order(Environment& env) {
  return unpack_as<pb::ContainerOrder>(env, order_name);
}

pb::ContainerSite unpack_site(Environment& env) {
  return unpack_as<pb::ContainerSite>(env, site_name);
}

}  // namespace heddle::yarn
