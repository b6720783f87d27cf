#include "protocol/model/kinds.hpp"

#include <cmath>

#include "protocol/model/amounts.hpp"
#include "protocol/model/causes.hpp"
#include "protocol/model/text.hpp"

namespace heddle {

Kinds::Kinds(const Config& config)
    : names_{kind::memory, kind::cpus, kind::gpu, kind::fpga},
      unit_{config.rules == Rules::yarn ? 1 : 1000} {
  for (const auto& name : config.resource_kinds) add(name);
}

std::optional<Lane> Kinds::find(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return std::nullopt;
  return found - names_.begin();
}

Lane Kinds::add(std::string_view name) {
  if (const auto known = find(name)) return *known;
  if (size() == lane::end) throw make_error("too_many_cluster_kinds", name, lane::end);
  names_.emplace_back(name);
  return size() - 1;
}

double Kinds::units(Lane lane, double amount) const {
  // 0.007 * 1000 is a hair above 7, which must not round up to 8.
  return std::ceil(amount * static_cast<double>(unit(lane)) * (1 - 1e-15));
}

Resource Kinds::book(const Amounts& amounts) const {
  Resource resource;
  for (const auto& [name, amount] : amounts) {
    if (amount == 0) continue;
    const auto lane = find(name);
    if (!lane) throw make_error("no_such_resource", name, nearest(name, names_));
    const auto booked = units(*lane, amount);
    if (std::isnan(amount) || amount < 0 || booked > limits::booked_units) {
      throw make_error("amount_too_large", name, amount,
                       limits::booked_units / static_cast<double>(unit(*lane)));
    }
    resource[*lane] = static_cast<std::int64_t>(booked);
  }
  return resource;
}

Resource Kinds::bound(const Amounts& amounts, std::int64_t otherwise) const {
  auto resource = Resource::filled(otherwise);
  for (const auto& [name, amount] : amounts) {
    if (const auto lane = find(name)) {
      resource[*lane] = static_cast<std::int64_t>(
          std::min(units(*lane, amount), static_cast<double>(Resource::unlimited)));
    }
  }
  return resource;
}

double Kinds::amount(Lane lane, std::int64_t units) const {
  return static_cast<double>(units) / static_cast<double>(unit(lane));
}

Amounts Kinds::amounts(const Resource& resource) const {
  Amounts result;
  for (Lane lane = 0; lane < size(); ++lane) result[name(lane)] = amount(lane, resource[lane]);
  return result;
}

std::string Kinds::describe(Lane lane, std::int64_t units) const {
  return format_amount(name(lane), amount(lane, units));
}

std::string Kinds::describe(const Resource& resource) const {
  return format_amounts(amounts(resource));
}

}  // namespace heddle
