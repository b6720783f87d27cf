#pragma once

#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "protocol/yarn/records.pb.h"

namespace heddle::yarn {

/// The word after `heddle` in every container's command.
inline constexpr const char* container_verb = "yarn-container";

/// Makes the container's folder and fetches its files, and then becomes its command. All of that is
/// done as the job's user and within the task's limits. Returns only by throwing.
[[noreturn]] void run_container();

/// Makes a private copy of a container's file in `store`, a folder for it alone, and a link to that
/// in `work`. `fetch` is the operator's command for other schemes than file. Throws `Error`.
void localise(const pb::LaunchContext::File& file, const std::filesystem::path& store,
              const std::filesystem::path& work, std::span<const std::string> fetch);

/// By its name, as Hadoop decides it.
bool is_archive(std::string_view name);

/// Unpacks a zip or tar file into a folder that it makes. Throws `Error` for an entry that would
/// be written anywhere else, or that is no file, folder or link.
void unpack(const std::filesystem::path& file, const std::filesystem::path& folder);

/// The bash script that starts a container, in the form that YARN's clients quote their words for:
/// values are expanded once and the command twice. Variables among `fixed` are not exported.
std::string launch_script(const pb::LaunchContext& context, const std::string& log_folder,
                          const std::set<std::string>& fixed);

}  // namespace heddle::yarn
