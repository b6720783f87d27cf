#pragma once

#include <filesystem>
#include <optional>

#include "heddle/cluster.hpp"

namespace heddle {

inline constexpr const char* admin_file_name = "admin.cluster";
inline constexpr const char* agent_file_name = "agent.cluster";
inline constexpr const char* login_file_name = "login.cluster";

/// Where a user keeps credential files. None for a process that has no home.
std::optional<std::filesystem::path> folder_of_own_credentials();

/// $HEDDLE_LOGIN, if that is set.
std::optional<std::filesystem::path> chosen_login_socket();
inline constexpr const char* usual_login_socket = "/run/heddle/login.sock";

/// Where clients look for a running `heddle up`: in this folder, and in those that it links to.
/// None for a process that has no home.
std::optional<std::filesystem::path> folder_of_local_cluster();
/// Whether a `heddle up` is there that has yet to write its credential file.
bool is_local_cluster_starting();

struct SavedLogin {
  std::filesystem::path file;
  TokenStatus holder;
};

/// Asks the manager on this machine for this process's user's token, and saves it among the user's
/// credential files. A saved token that is still good is kept. Throws `Error`.
SavedLogin log_in_and_save(const std::filesystem::path& socket);

}  // namespace heddle
