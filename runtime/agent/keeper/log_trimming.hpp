#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "runtime/agent/keeper/logs.hpp"

namespace heddle::keeper {

struct LogRoom {
  std::uintmax_t bytes = 0;  ///< That output may still take.
  /// What attached clients have yet to read, by their jobs' folders.
  std::map<std::string, std::uintmax_t> unread;
};

/// Frees part of a disk that is short. The job that has written the most gives way first, whether
/// or not it has ended: its files lose their middles, and only then are any removed. What an
/// attached client has yet to read stays. Returns nothing while another process is at this work.
std::optional<LogRoom> make_room(const Logs& logs);

}  // namespace heddle::keeper
