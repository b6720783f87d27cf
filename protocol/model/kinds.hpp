#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/job.hpp"
#include "protocol/model/config.hpp"
#include "protocol/model/resource.hpp"

namespace heddle {

/// Translates between the amounts that people name and the vectors that the scheduler books.
/// Memory is in megabytes. The rest is in thousandths, or under YARN's rules in whole units.
class Kinds {
 public:
  explicit Kinds(const Config& config);

  std::size_t size() const { return names_.size(); }
  const std::string& name(Lane lane) const { return names_[lane]; }
  const std::vector<std::string>& names() const { return names_; }
  std::optional<Lane> find(std::string_view name) const;
  /// The units in one CPU, one device or one megabyte.
  std::int64_t unit(Lane lane) const { return lane == lane::memory ? 1 : unit_; }

  /// Finds the kind, or gives it the next lane. Throws `Error` if there is none left.
  Lane add(std::string_view name);

  /// A node's or a request's amounts, rounded up. Throws `Error` for an unknown kind, or an amount
  /// that is negative or past the limit.
  Resource book(const Amounts& amounts) const;
  /// A bound from the configuration, with `otherwise` units of each kind that it leaves out.
  Resource bound(const Amounts& amounts, std::int64_t otherwise) const;

  double amount(Lane lane, std::int64_t units) const;
  Amounts amounts(const Resource& resource) const;
  /// "4 GPUs".
  std::string describe(Lane lane, std::int64_t units) const;
  /// "2 CPUs, 4 GiB of memory".
  std::string describe(const Resource& resource) const;

 private:
  double units(Lane lane, double amount) const;

  std::vector<std::string> names_;
  std::int64_t unit_;
};

}  // namespace heddle
