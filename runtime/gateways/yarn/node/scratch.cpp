#include "runtime/gateways/yarn/node/scratch.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/secret.hpp"
#include "runtime/base/posix/files.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds sweep_delay{250};  // So that many ends share one.

// Others can make folders beside these, so names cannot be guessed.
std::string salt() { return random_token().substr(0, 16); }

AttemptKey key_in(const fs::path& folder) {
  auto parts = split_list(folder.filename().native(), '-');
  parts.resize(3);
  return {to_number<std::uint64_t>(parts[0]).value_or(0), to_number<JobId>(parts[1]).value_or(0),
          to_number<std::uint32_t>(parts[2]).value_or(0), 1};
}

// Root needs no leave, and must not follow what a user may have swapped for a link.
void unlock(const fs::path& folder) {
  std::error_code fault;
  if (::geteuid() == 0 || !fs::is_directory(fs::symlink_status(folder, fault))) return;
  fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, fault);
  for (const auto& entry : entries_of(folder)) unlock(entry);
}

}  // namespace

Scratch::Scratch(Loop& loop, fs::path parent, const fs::path& state, IsRunning is_running)
    : loop_{loop},
      parent_{std::move(parent)},
      memo_{state / "yarn-scratch"},
      links_{state / "yarn-containers"},
      logs_{state},
      is_running_{std::move(is_running)} {
  if (std::error_code absent; fs::exists(memo_, absent)) root_ = read_file(memo_, 8 * limits::kib);
  for (const auto& link : entries_of(links_)) {
    std::error_code unreadable;
    folders_[key_in(link)] = fs::read_symlink(link, unreadable);
  }
  sweep_soon();
}

// After a reboot, anyone may have made something of that name.
bool Scratch::has_root() const {
  struct stat status{};
  return ::lstat(root_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid();
}

// If this fails, so does the container, and says why.
void Scratch::make_root() try {
  constexpr mode_t drop_box = S_ISVTX | S_IRWXU | S_IWGRP | S_IXGRP | S_IWOTH | S_IXOTH;
  root_ = parent_ / ("heddle-yarn-" + salt());
  if (::mkdir(root_.c_str(), S_IRWXU) == 0 && ::geteuid() == 0) ::chmod(root_.c_str(), drop_box);
  write_private_file(memo_, root_.native());
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only a later agent needs it.
}

fs::path Scratch::folder_for(const AttemptKey& key) {
  if (const auto repeated = folders_.find(key); repeated != folders_.end()) return repeated->second;
  if (!has_root() || root_.parent_path() != parent_) make_root();
  const auto name = fmt::format("{}-{}-{}-{}", key.epoch, key.job, key.task, salt());
  std::error_code only_a_later_agent_needs_it;
  fs::create_directory(links_, only_a_later_agent_needs_it);
  fs::create_symlink(root_ / name, links_ / name, only_a_later_agent_needs_it);
  return folders_[key] = root_ / name;
}

wire::Output Scratch::read_log(const AttemptKey& key, const std::string& file,
                               std::uint64_t from) const {
  std::optional<LogFolder> folder;
  if (const auto found = folders_.find(key); found != folders_.end()) folder.emplace(found->second);
  return logs_.read(key, folder, file, from);
}

void Scratch::sweep_soon() {
  if (root_.empty() || next_sweep_.is_pending()) return;
  next_sweep_ = loop_.after(sweep_delay, [this] { sweep(); });
}

void Scratch::sweep() {
  Folders ended;
  for (const auto& [key, folder] : folders_) {
    if (!is_running_(key) && copying_.insert(key).second) ended[key] = folder;
  }
  if (ended.empty()) return list();
  const auto copy = [ended, logs = logs_] {
    for (const auto& [key, folder] : ended) logs.keep(key, LogFolder{folder}, logs.allowance());
  };
  loop_.off_loop(copy, if_alive([this, ended] { forget(ended); }));
}

// Readers turn to the copies before the folders go.
void Scratch::forget(const Folders& ended) {
  for (const auto& [key, folder] : ended) {
    ::unlink((links_ / folder.filename()).c_str());
    folders_.erase(key);
    copying_.erase(key);
  }
  list();
}

void Scratch::list() {
  if (!has_root()) return;
  const auto found = std::make_shared<Paths>();
  const auto look = [found, root = root_] { *found = entries_of(root); };
  loop_.off_loop(look, if_alive([this, found] { remove(std::move(*found)); }));
}

void Scratch::remove(Paths found) {
  std::erase_if(found, [&](const auto& folder) {
    return is_running_(key_in(folder)) || folders_.contains(key_in(folder));
  });
  if (found.empty()) return;
  const auto clear = [found = std::move(found)] {
    std::error_code tried_again_next_time;
    for (const auto& folder : found) {
      unlock(folder);
      fs::remove_all(folder, tried_again_next_time);
    }
  };
  loop_.off_loop(clear, [] {});
}

Loop::Task Scratch::if_alive(Loop::Task task) const {
  return [alive = std::weak_ptr{alive_}, task = std::move(task)] {
    if (!alive.expired()) task();
  };
}

}  // namespace heddle::yarn
