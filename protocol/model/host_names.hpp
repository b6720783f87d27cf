#pragma once

#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

/// The name as DNS compares it: in lower case, and without a final dot.
std::string canonical_host(std::string_view name);

/// A set of hosts, which are found whatever their case and with or without their domain.
/// `n1` may be `n1.a.org`, but `n1.b.org` is another host, and an IP address has no domain.
class HostNames {
 public:
  HostNames() = default;
  static HostNames of(const auto& names) {
    HostNames hosts;
    for (const auto& name : names) hosts.add(name);
    return hosts;
  }

  /// These return whether the set has changed.
  bool add(const std::string& name);
  bool remove(const std::string& name);

  bool empty() const { return spellings_.empty(); }
  std::vector<std::string> all() const;

  /// The members that `name` could mean: itself, or else those that differ only in case, or else
  /// those that have more or less of a domain.
  std::vector<std::string> candidates(const std::string& name) const;
  /// The members whose meaning `name` could change: those that are the same up to the first dot.
  std::vector<std::string> namesakes(std::string_view name) const;

  /// The one member that `name` means. `list` is what the name was written among, since a member
  /// `n1` is neither of `n1.a.org` and `n1.b.org` where both are written.
  std::optional<std::string> find(const std::string& name, const HostNames& list = {}) const;
  /// If `find` has more than one choice: "'n1' could be 'n1.a.org' or 'n1.b.org'".
  std::optional<std::string> ambiguity(const std::string& name, const HostNames& list = {}) const;

 private:
  using Spellings = std::map<std::string, std::set<std::string>, std::less<>>;

  /// Those that add a domain, or more of one, to a canonical name.
  std::ranges::subrange<Spellings::const_iterator> longer_than(const std::string& host) const;
  /// Another host of the list whose short form is also `member`.
  std::optional<std::string> rival(const std::string& name, const std::string& member,
                                   const HostNames& list) const;

  Spellings spellings_;  ///< By canonical name.
};

/// "'n1' could be 'n1.a.org' or 'n1.b.org'".
std::string could_be(std::string_view name, std::vector<std::string> candidates);

}  // namespace heddle
