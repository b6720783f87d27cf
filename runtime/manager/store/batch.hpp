#pragma once

#include <map>
#include <string>
#include <vector>

#include "protocol/wire/frame.hpp"

namespace heddle {

/// Changes that reach the disk together: first the erasures, then the values.
/// A key that is written many times is in it once.
class Batch {
 public:
  struct Range {
    std::string first;
    std::string last;  ///< Included.
  };

  void put(std::string key, Frame value) { values_[std::move(key)] = std::move(value); }
  void erase(Range keys);
  void append(Batch later);

  bool empty() const { return erasures_.empty() && values_.empty(); }
  const std::vector<Range>& erasures() const { return erasures_; }
  const std::map<std::string, Frame>& values() const { return values_; }

 private:
  std::vector<Range> erasures_;
  std::map<std::string, Frame> values_;
};

}  // namespace heddle
