#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>

#include <sys/statvfs.h>

#include "protocol/limits.hpp"

namespace heddle::keeper {

struct DiskSpace {
  std::uintmax_t size = 0;
  std::uintmax_t free = 0;
  bool has_inodes = true;

  /// That of the disk which holds `path`. A disk that does not say counts as neither short nor
  /// full.
  static DiskSpace at(const std::filesystem::path& path) {
    constexpr fsfilcnt_t few = 16;
    struct statvfs disk{};
    ::statvfs(path.c_str(), &disk);
    return {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize,
            disk.f_files == 0 || disk.f_favail > few};
  }

  /// What tasks' output leaves free.
  std::uintmax_t reserve() const { return std::min(size / 4, limits::log_reserve_bytes); }
  bool is_short() const { return free < reserve(); }
  bool is_full() const { return free < reserve() / 8 || !has_inodes; }
};

}  // namespace heddle::keeper
