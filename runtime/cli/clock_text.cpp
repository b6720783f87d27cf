#include "runtime/cli/clock_text.hpp"

#include <algorithm>
#include <ctime>

#include <fmt/chrono.h>

#include "protocol/model/amounts.hpp"

namespace heddle::cli {

using namespace std::chrono;

Moment this_moment() { return floor<Moment>(system_clock::now().time_since_epoch()); }

std::string date_of(Moment moment) {
  return fmt::format("{:%F %T %Z}", fmt::localtime(std::time_t{floor<seconds>(moment).count()}));
}

std::string roughly(milliseconds time) {
  if (time >= days{1}) return format_duration(floor<hours>(time));
  if (time >= hours{1}) return format_duration(floor<minutes>(time));
  return format_duration(floor<seconds>(std::max(time, 0ms)));
}

}  // namespace heddle::cli
