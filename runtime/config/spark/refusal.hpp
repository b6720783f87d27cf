#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "heddle/error.hpp"

namespace heddle::spark {

enum class Fault : std::uint8_t {
  conflict,
  old_count,
  missing_amount,
  task_exceeds_executor,
  bad_value,
};

/// Settings that make no plan. The message names each of the keys.
class Refusal : public Error {
 public:
  Refusal(Fault fault, std::vector<std::string> keys, const std::string& message)
      : Error{message}, fault_{fault}, keys_{std::move(keys)} {}

  Fault fault() const { return fault_; }
  const std::vector<std::string>& keys() const { return keys_; }

 private:
  Fault fault_;
  std::vector<std::string> keys_;
};

}  // namespace heddle::spark
