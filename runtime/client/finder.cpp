#include "runtime/client/finder.hpp"

#include <cstdlib>
#include <set>

#include "heddle/client.hpp"
#include "runtime/base/posix/files.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> path_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<fs::path>{value};
}

std::optional<fs::path> xdg_folder(const char* variable, const char* within_home) {
  if (const auto base = path_in(variable)) return *base / "heddle";
  if (const auto home = path_in("HOME")) return *home / within_home / "heddle";
  return std::nullopt;
}

std::set<fs::path> sorted_entries_of(const fs::path& folder) {
  const auto entries = entries_of(folder);
  return {entries.begin(), entries.end()};
}

std::optional<fs::path> credential_file_in(const fs::path& folder) {
  for (const auto& file : sorted_entries_of(folder)) {
    if (file.extension() == ".cluster" && file.filename() != agent_file_name) return file;
  }
  return std::nullopt;
}

/// The file that the running `heddle up` has, or is about to write.
std::optional<fs::path> file_of_local_cluster(bool written) {
  const auto folder = folder_of_local_cluster();
  if (!folder) return std::nullopt;
  auto candidates = sorted_entries_of(*folder);
  candidates.insert(*folder);
  for (const auto& state : candidates) {
    std::error_code absent;
    auto file = state / admin_file_name;
    if (FolderLock::is_held(state) && fs::exists(file, absent) == written) return file;
  }
  return std::nullopt;
}

}  // namespace

std::optional<fs::path> folder_of_local_cluster() {
  return xdg_folder("XDG_STATE_HOME", ".local/state");
}

std::optional<fs::path> folder_of_own_credentials() {
  return xdg_folder("XDG_CONFIG_HOME", ".config");
}

bool is_local_cluster_starting() {
  return !file_of_local_cluster(true) && file_of_local_cluster(false);
}

std::optional<fs::path> chosen_login_socket() { return path_in("HEDDLE_LOGIN"); }

std::optional<fs::path> Client::find_cluster() {
  if (auto named = path_in("HEDDLE_CLUSTER")) return named;
  if (const auto own = folder_of_own_credentials()) {
    if (auto file = credential_file_in(*own)) return file;
  }
  if (auto file = credential_file_in("/etc/heddle")) return file;
  return file_of_local_cluster(true);
}

}  // namespace heddle
