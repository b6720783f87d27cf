#include "runtime/manager/store/key_value_store.hpp"

namespace heddle {

void Batch::erase(Range keys) {
  values_.erase(values_.lower_bound(keys.first), values_.upper_bound(keys.last));
  erasures_.push_back(std::move(keys));
}

void Batch::append(Batch later) {
  for (auto& keys : later.erasures_) erase(std::move(keys));
  for (auto& [key, value] : later.values_) put(key, std::move(value));
}

}  // namespace heddle
