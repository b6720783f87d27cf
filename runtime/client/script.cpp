#include "runtime/client/script.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/posix/regular_file.hpp"
#include "runtime/client/script_word.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// Such a path means something else to each process.
bool names_a_descriptor(std::string_view path) {
  return path.starts_with("/dev/fd/") || path.starts_with("/dev/std") || path.starts_with("/proc/");
}

/// Of this machine's files, a container is sure to share only those in the job's folder.
bool is_in_folder(const fs::path& file, const fs::path& folder) {
  const auto way = file.lexically_normal().lexically_relative(folder.lexically_normal());
  return folder.has_relative_path() && !way.empty() && *way.begin() != "..";
}

/// With no "./" in it. A ".." stays, since what comes before it may be a link.
fs::path tidy(const fs::path& path) {
  fs::path result;
  for (const auto& part : path) {
    if (part != ".") result /= part;
  }
  return result;
}

}  // namespace

std::optional<ScriptCopy> script_of(const JobSpec& spec) {
  const auto argument = script_word(spec.command, spec.cwd);
  if (!argument) return std::nullopt;
  const auto& word = spec.command[*argument];
  const auto path = tidy(fs::path{spec.cwd} / word).string();
  const bool differs_by_task = !spec.each.empty() && word.find("{}") != std::string::npos;
  if (differs_by_task || names_a_descriptor(path)) return std::nullopt;
  if (!spec.image.empty() && !is_in_folder(path, spec.cwd)) return std::nullopt;
  auto text = read_script(path);
  if (!text) return std::nullopt;
  return ScriptCopy{static_cast<std::uint32_t>(*argument), path, std::move(*text)};
}

std::optional<std::string> read_script(const std::string& path) {
  const auto file = open_regular_file(path);
  if (!file) return std::nullopt;
  auto text = read_up_to(file, limits::script_bytes + 1);
  if (!text) return std::nullopt;
  const bool fits = text->size() <= limits::script_bytes;
  // A script may carry an archive. A large one that does is an installer, which nobody edits.
  if (text->find('\0') != std::string::npos && !(fits && text->starts_with("#!")))
    return std::nullopt;
  if (fits) return text;
  throw Error{fmt::format(
      "the script {} is larger than the {} MiB that is kept with a job; move its data to another "
      "file, or call it from a short script",
      printable(path), limits::script_bytes / limits::mib)};
}

}  // namespace heddle
