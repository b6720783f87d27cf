#include "protocol/model/host_names.hpp"

#include <fmt/core.h>

#include "protocol/model/text.hpp"

namespace heddle {
namespace {

// No top-level domain is a number, and only IPv6 addresses have colons.
bool has_domain(std::string_view host) {
  const auto dot = host.rfind('.');
  return dot != std::string_view::npos && host.find(':') == std::string_view::npos &&
         host.find_first_not_of("0123456789", dot + 1) != std::string_view::npos;
}

bool adds_domain(std::string_view longer, std::string_view shorter) {
  return longer.size() > shorter.size() && longer.starts_with(shorter) &&
         longer[shorter.size()] == '.' && has_domain(longer);
}

}  // namespace

std::string canonical_host(std::string_view name) {
  if (name.size() > 1 && name.ends_with('.')) name.remove_suffix(1);
  return to_lower(name);
}

bool HostNames::add(const std::string& name) {
  return spellings_[canonical_host(name)].insert(name).second;
}

bool HostNames::remove(const std::string& name) {
  const auto found = spellings_.find(canonical_host(name));
  if (found == spellings_.end() || found->second.erase(name) == 0) return false;
  if (found->second.empty()) spellings_.erase(found);
  return true;
}

std::vector<std::string> HostNames::all() const {
  std::vector<std::string> all;
  for (const auto& [host, names] : spellings_) all.insert(all.end(), names.begin(), names.end());
  return all;
}

std::ranges::subrange<HostNames::Spellings::const_iterator> HostNames::longer_than(
    const std::string& host) const {
  return {spellings_.lower_bound(host + '.'), spellings_.lower_bound(host + char{'.' + 1})};
}

std::vector<std::string> HostNames::candidates(const std::string& name) const {
  const auto host = canonical_host(name);
  if (const auto same = spellings_.find(host); same != spellings_.end()) {
    if (same->second.contains(name)) return {name};
    return {same->second.begin(), same->second.end()};
  }

  std::vector<std::string> found;
  const auto first_dot = has_domain(host) ? host.find('.') : std::string::npos;
  for (auto dot = first_dot; dot != std::string::npos; dot = host.find('.', dot + 1)) {
    const auto shorter = spellings_.find(std::string_view{host}.substr(0, dot));
    if (shorter != spellings_.end())
      found.insert(found.end(), shorter->second.begin(), shorter->second.end());
  }
  for (const auto& [longer, names] : longer_than(host)) {
    if (has_domain(longer)) found.insert(found.end(), names.begin(), names.end());
  }
  return found;
}

std::vector<std::string> HostNames::namesakes(std::string_view name) const {
  auto host = canonical_host(name);
  if (has_domain(host)) host.erase(host.find('.'));
  std::vector<std::string> found;
  if (const auto same = spellings_.find(host); same != spellings_.end())
    found.assign(same->second.begin(), same->second.end());
  for (const auto& [longer, names] : longer_than(host))
    found.insert(found.end(), names.begin(), names.end());
  return found;
}

std::optional<std::string> HostNames::rival(const std::string& name, const std::string& member,
                                            const HostNames& list) const {
  const auto host = canonical_host(name);
  const auto short_form = canonical_host(member);
  if (!adds_domain(host, short_form)) return std::nullopt;
  const auto others = list.longer_than(short_form);
  for (auto other = others.begin(); other != others.end();) {
    const auto& [rival, names] = *other;
    if (adds_domain(rival, host)) {
      other = list.longer_than(host).end();
    } else if (rival == host || adds_domain(host, rival) || spellings_.contains(rival)) {
      ++other;
    } else {
      return *names.begin();
    }
  }
  return std::nullopt;
}

std::optional<std::string> HostNames::find(const std::string& name, const HostNames& list) const {
  auto found = candidates(name);
  if (found.size() != 1 || rival(name, found.front(), list)) return std::nullopt;
  return std::move(found.front());
}

std::optional<std::string> HostNames::ambiguity(const std::string& name,
                                                const HostNames& list) const {
  auto found = candidates(name);
  if (found.size() > 1) return could_be(name, std::move(found));
  const auto other = found.empty() ? std::nullopt : rival(name, found.front(), list);
  if (!other) return std::nullopt;
  return "the node " + could_be(found.front(), {name, *other});
}

std::string could_be(std::string_view name, std::vector<std::string> candidates) {
  for (auto& candidate : candidates) candidate = quote(candidate);
  return fmt::format("{} could be {}", quote(name), enumerate(candidates, "or"));
}

}  // namespace heddle
