#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

#include "protocol/model/text.hpp"
#include "runtime/agent/keeper/cgroups/hierarchy.hpp"

namespace heddle::keeper {
namespace {

namespace fs = std::filesystem;

bool lists(std::string_view list, std::string_view item) {
  return std::ranges::count(split_list(list), item) > 0;
}

/// The kernel writes a space in a mount's path as \040.
std::string unescape(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const bool is_escape = field.front() == '\\' && field.size() >= 4;
    auto letter = static_cast<unsigned char>(field.front());
    if (is_escape) std::from_chars(field.data() + 1, field.data() + 4, letter, 8);
    text += static_cast<char>(letter);
    field.remove_prefix(is_escape ? 4 : 1);
  }
  return text;
}

/// A line is NUMBER:CONTROLLERS:PATH, and v2's has no controllers.
std::optional<fs::path> find_membership(std::string_view memberships, std::string_view controller,
                                        bool unified) {
  while (!memberships.empty()) {
    auto line = take_line(memberships);
    line.remove_prefix(line.find(':') + 1);
    const auto colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    if (unified ? colon == 0 : lists(line.substr(0, colon), controller)) {
      return line.substr(colon + 1);
    }
  }
  return std::nullopt;
}

/// A line is ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS.
std::optional<fs::path> find_folder(std::string_view mounts, std::string_view controller,
                                    bool unified, const fs::path& cgroup) {
  std::optional<fs::path> folder;  // The last, since a mount hides those made before it.
  while (!mounts.empty()) {
    const auto line = take_line(mounts);
    if (line.find(unified ? " - cgroup2 " : " - cgroup ") == std::string_view::npos) continue;
    const auto fields = split_list(line, ' ');
    if (fields.size() < 5 || !(unified || lists(fields.back(), controller))) continue;
    // A container is often shown only a part of the hierarchy.
    const auto below = cgroup.lexically_relative(unescape(fields[3]));
    if (below.empty() || *below.begin() == "..") continue;
    folder = unescape(fields[4]);
    if (below != ".") *folder /= below;
  }
  return folder;
}

}  // namespace

std::vector<CgroupFolder> find_cgroups(std::string_view controller, std::string_view mounts,
                                       std::string_view memberships) {
  std::vector<CgroupFolder> found;
  for (const bool unified : {false, true}) {
    const auto cgroup = find_membership(memberships, controller, unified);
    if (!cgroup) continue;
    if (const auto folder = find_folder(mounts, controller, unified, *cgroup)) {
      found.push_back({*folder, unified});
    }
  }
  return found;
}

}  // namespace heddle::keeper
