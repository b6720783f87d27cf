#include <fstream>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "devices/process.hpp"
#include "heddle/error.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/posix/descriptor.hpp"
#include "runtime/gateways/yarn/container/container.hpp"
#include "runtime/gateways/yarn/formats/launch_context.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;
using Source = pb::LaunchContext::Source;

void check_unchanged(const Source& source) {
  struct stat status{};
  if (::stat(source.url().path().c_str(), &status) != 0 ||
      ::access(source.url().path().c_str(), R_OK) != 0) {
    const bool is_denied = errno == EACCES;
    const auto cause = system_message();
    const char* const user = std::getenv("USER");
    throw Error{is_denied ? fmt::format("{} for {}, whom the job runs as; a job is its submitter's "
                                        "own only if that is not root, and connects over loopback",
                                        cause, printable(user == nullptr ? "the user" : user))
                          : cause + "; every node must see it at that path"};
  }
  const auto modified_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000;
  if (source.modified_ms() > 0 && source.modified_ms() != modified_ms)
    throw Error{"it has changed since the job was submitted"};
}

/// In one pass, so that a value is never searched for a placeholder.
std::string fill_in(std::string_view word, const std::string& url, const fs::path& file) {
  std::string filled;
  while (!word.empty()) {
    const auto replace = [&](std::string_view placeholder, const std::string& value) {
      if (!word.starts_with(placeholder)) return false;
      filled += value;
      word.remove_prefix(placeholder.size());
      return true;
    };
    if (!replace("{url}", url) && !replace("{file}", file)) replace(word.substr(0, 1), {word[0]});
  }
  return filled;
}

std::string last_line_of(const fs::path& file) {
  std::ifstream stream{file};
  std::string last;
  for (std::string line; std::getline(stream, line);) {
    if (!trim(line).empty()) last = trim(line);
  }
  constexpr std::size_t longest = 500;
  return printable(last.substr(0, longest));
}

void run_fetch(std::span<const std::string> command, const std::string& url, const fs::path& file) {
  std::vector<std::string> words;
  words.reserve(command.size());
  for (const auto& word : command) words.push_back(fill_in(word, url, file));
  const auto output = file.parent_path().string() + ".log";
  const Descriptor log{::open(output.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  const pid_t child = log ? spawn_program(words[0], words, {STDIN_FILENO, log.get(), log.get()},
                                          ProcessSession::shared)
                          : -1;
  if (child < 0) {
    const auto cause = system_message();
    throw Error{fmt::format("{} cannot be run ({})", quote(words[0]), cause)};
  }

  int status = 0;
  ::waitpid(child, &status, 0);
  if (status != 0) throw Error{fmt::format("{} failed: {}", quote(words[0]), last_line_of(output))};
  if (!fs::exists(file)) throw Error{fmt::format("{} made no file", quote(words[0]))};
}

/// Returns where the copy is.
fs::path bring(const Source& source, const fs::path& store, std::span<const std::string> fetch) {
  const fs::path path = source.url().path();
  const auto name = path.filename();
  auto copy = store / (name.empty() || name == "." || name == ".." ? "file" : name);
  fs::create_directories(store);
  if (is_local(source.url())) {
    check_unchanged(source);
  } else {
    run_fetch(fetch, to_string(source.url()), copy);
  }

  if (source.type() == Source::ARCHIVE && is_archive(name.native())) {
    auto folder = store / "unpacked";
    unpack(is_local(source.url()) ? path : copy, folder);
    fs::remove(copy);
    return folder;
  }
  if (is_local(source.url())) fs::copy(path, copy, fs::copy_options::recursive);
  // Scripts come this way.
  fs::permissions(copy, fs::perms::owner_exec, fs::perm_options::add);
  return copy;
}

}  // namespace

void localise(const pb::LaunchContext::File& file, const fs::path& store, const fs::path& work,
              std::span<const std::string> fetch) {
  const auto failed = [&](const std::string& cause) {
    return Error{fmt::format("the node cannot copy {}: {}",
                             printable(to_string(file.source().url())), cause)};
  };
  try {
    const auto link = work / file.link();
    fs::create_directories(link.parent_path());
    fs::create_symlink(bring(file.source(), store, fetch), link);
  } catch (const Error& fault) {
    throw failed(fault.what());
  } catch (const fs::filesystem_error& fault) {
    throw failed(fault.code().message());
  }
}

}  // namespace heddle::yarn
