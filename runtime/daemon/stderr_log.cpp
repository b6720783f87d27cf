#include "runtime/daemon/stderr_log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "protocol/model/text.hpp"
#include "runtime/client/forms/json.hpp"

namespace heddle {

Log stderr_log(const std::string& speaker, LogFormat format) {
  const auto logger =
      std::make_shared<spdlog::logger>(speaker, std::make_shared<spdlog::sinks::stderr_sink_mt>());
  const bool as_json = format == LogFormat::json;
  if (as_json) {
    logger->set_pattern(
        R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","source":"%n","message":%v})",
        spdlog::pattern_time_type::utc);
  } else {
    logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %-7l %n: %v");
  }
  return Log{[logger, as_json](Log::Level level, const std::string& text) {
    logger->log(level == Log::Level::info ? spdlog::level::info : spdlog::level::warn,
                spdlog::string_view_t{as_json ? json::dump(text) : printable(text)});
  }};
}

}  // namespace heddle
