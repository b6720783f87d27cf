#include "runtime/client/forms/json.hpp"

#include <cmath>

#include "protocol/model/amounts.hpp"

namespace heddle::json {

std::string dump(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string line(const Json& value) { return dump(value) + '\n'; }

Json number(double value) {
  const bool whole = std::abs(value) < 0x1p63 && value == std::floor(value);
  return whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json seconds(std::chrono::milliseconds span) {
  return number(std::chrono::duration<double>{span}.count());
}

Json known_amounts(const Amounts& amounts) {
  auto object = Json::object();
  for (const auto& [name, amount] : amounts) object[name] = number(amount);
  return object;
}

Json all_amounts(const Amounts& amounts) {
  Json object{{kind::cpus, 0}, {kind::memory, 0}, {kind::gpu, 0}, {kind::fpga, 0}};
  object.update(known_amounts(amounts));
  return object;
}

}  // namespace heddle::json
