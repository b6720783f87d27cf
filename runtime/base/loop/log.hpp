#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

namespace heddle {

/// Where a manager or an agent says what it does. By default, nowhere.
class Log {
 public:
  enum class Level : std::uint8_t { info, warning };
  using Sink = std::function<void(Level, const std::string&)>;

  Log() = default;
  explicit Log(Sink sink) : sink_{std::move(sink)} {}

  bool is_read() const { return sink_ != nullptr; }
  void info(const std::string& text) const {
    if (sink_) sink_(Level::info, text);
  }
  void warn(const std::string& text) const {
    if (sink_) sink_(Level::warning, text);
  }

 private:
  Sink sink_;
};

}  // namespace heddle
