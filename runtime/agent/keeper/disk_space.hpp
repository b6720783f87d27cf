#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>

#include <sys/statvfs.h>

#include "protocol/model/limits.hpp"

namespace heddle::keeper {

struct DiskSpace {
  std::uintmax_t size = 0;
  std::uintmax_t free = 0;
  std::uintmax_t inodes = 0;
  std::uintmax_t free_inodes = 0;

  /// That of the disk which holds `path`. A disk that does not say is neither short nor full.
  static DiskSpace at(const std::filesystem::path& path) {
    struct statvfs disk{};
    ::statvfs(path.c_str(), &disk);
    return {disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize, disk.f_files,
            disk.f_favail};
  }

  // What tasks' output leaves free.
  std::uintmax_t reserve() const { return std::min(size / 4, limits::log_reserve_bytes); }
  std::uintmax_t reserve_of_inodes() const { return std::min(inodes / 4, limits::log_files / 10); }

  bool is_short() const { return free < reserve(); }
  bool is_short_of_inodes() const { return free_inodes < reserve_of_inodes(); }
  bool is_full() const { return free < reserve() / 8 || free_inodes < reserve_of_inodes() / 8; }
};

}  // namespace heddle::keeper
