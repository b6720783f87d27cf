#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include <fmt/core.h>
#include <unistd.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/posix/files.hpp"
#include "runtime/client/inheritance.hpp"

namespace heddle {
namespace {

namespace fs = std::filesystem;

/// A program that runs something else, and enough of its syntax to get past its options.
struct Runner {
  std::string_view names;         ///< With blanks between, and without their versions.
  std::string_view valued{};      ///< The letters of the options that take a value.
  std::string_view scriptless{};  ///< And of those after which no word is the script.
  std::string_view subcommand{};
  bool is_wrapper = false;  ///< It is given a command, where an interpreter is given a script.
};

constexpr auto runners = std::to_array<Runner>({
    {"ash bash dash ksh sh zsh", "oO", "cs"},
    {"csh fish tcsh", "", "c"},
    {"ipython pypy python", "WX", "cm"},
    {"deepspeed torchrun", "rtHie", "m"},
    {"accelerate", "", "m", "launch"},
    {"perl", "IMm", "eE"},
    {"ruby", "IrE", "eC"},
    {"node nodejs", "r", "ep"},
    {"julia", "tpJLC", "eEm"},
    {"php", "cdz", "r"},
    {"lua luajit", "le"},
    {"Rscript expect gnuplot groovy octave racket sage swift tclsh", "", "ec"},
    {"env", "u", "CS", "", true},
    {"busybox nohup setsid", "", "", "", true},
    {"chrt ionice nice prlimit", "cn", "", "", true},
    {"stdbuf", "ioe", "", "", true},
    {"time", "fo", "", "", true},
    {"timeout", "ks", "", "", true},
    {"numactl taskset", "CNimp", "", "", true},
    {"mpiexec mpirun", "Hnx", "", "", true},
    {"conda mamba micromamba pdm pipenv pixi poetry uv", "enp", "m", "run", true},
});

// Long options, which mean much the same to all of them.
constexpr std::string_view scriptless_options =
    "--chdir --command --cwd --directory --eval --module --print --split-string";
constexpr std::string_view options_with_a_file =
    "--config-file --config_file --env-file --hostfile --import --init-file --load --machinefile "
    "--output --rcfile --require --sysimage --with-requirements";
constexpr std::string_view wrappers_options_with_a_name =
    "--bind-to --environment --extra --group --host --map-by --name --prefix --project --python "
    "--signal --unset --with";
constexpr std::string_view launcher_modules = "torch.distributed.launch torch.distributed.run";
constexpr std::string_view profiler_modules = "cProfile profile";

bool is_listed(std::string_view word, std::string_view list) {
  return std::ranges::count(split_list(list, ' '), word) > 0;
}

const Runner* runner_named(std::string_view word) {
  auto name = word.substr(word.rfind('/') + 1);
  if (name.starts_with("python3.")) name = "python";  // Such as python3.13t.
  name = name.substr(0, name.find_last_not_of("0123456789.") + 1);
  const auto* const found = std::ranges::find_if(
      runners, [&](const Runner& runner) { return is_listed(name, runner.names); });
  return found == runners.end() ? nullptr : found;
}

class CommandReader {
 public:
  CommandReader(std::span<const std::string> command, fs::path folder)
      : words_{command}, folder_{std::move(folder)} {}

  std::optional<std::size_t> find_script() {
    for (bool is_wrapped = false; !is_at_end(); is_wrapped = true) {
      const auto* const runner = runner_named(word());
      if (runner == nullptr) return is_program_path(is_wrapped) ? std::optional{at_} : std::nullopt;
      if (!reach_operand(*runner)) break;
      if (!runner->is_wrapper) return at_;
    }
    return std::nullopt;
  }

 private:
  bool is_at_end() const { return at_ >= words_.size(); }
  std::string_view word(std::size_t ahead = 0) const {
    return at_ + ahead < words_.size() ? std::string_view{words_[at_ + ahead]} : "";
  }

  /// After a wrapper, the word may also be the value of an option that is not known here.
  bool is_program_path(bool is_wrapped) const {
    if (is_wrapped && word().ends_with(".py")) return true;  // As in `uv run train.py`.
    return word().find('/') != std::string::npos &&
           (!is_wrapped || ::access((folder_ / word()).c_str(), X_OK) == 0);
  }

  /// Moves from the runner's name to what it runs. False if that is nothing which has a path.
  bool reach_operand(Runner runner) {
    if (!runner.subcommand.empty() && word(1) != runner.subcommand) return false;
    for (at_ += runner.subcommand.empty() ? 1 : 2; !is_at_end(); ++at_) {
      if (word() == "-m" && is_listed(word(1), launcher_modules)) {
        runner = *runner_named("torchrun");
        ++at_;
      } else if (word() == "-m" && is_listed(word(1), profiler_modules)) {
        runner = {.valued = "os", .scriptless = "m"};
        ++at_;
      } else if (word().starts_with("--")) {
        if (!pass_long_option(runner)) return false;
      } else if (word().starts_with('-') || word().starts_with('+')) {
        if (!pass_letters(runner)) return false;
      } else if (!runner.is_wrapper || !is_setting()) {
        return true;
      }
    }
    return false;
  }

  /// As in `env SEED=1` and `timeout 10m`.
  bool is_setting() const {
    return word().find('=') < word().find('/') ||
           (word().find_first_of("0123456789") == 0 && word().find('/') == std::string::npos);
  }

  bool pass_letters(const Runner& runner) {
    const auto letters = word().substr(1);
    if (letters.empty()) return runner.is_wrapper;  // An interpreter would read its input.
    const auto valued = letters.find_first_of(runner.valued);
    if (letters.find_first_of(runner.scriptless) < valued) return false;
    if (valued == letters.size() - 1) ++at_;
    return true;
  }

  bool pass_long_option(const Runner& runner) {
    const auto name = word().substr(0, word().find('='));
    if (is_listed(name, scriptless_options)) return false;
    if (name == word() && name != "--" && takes_value(runner)) ++at_;
    return true;
  }

  /// Interpreters have too many options to list, but a script is a file and most values are not.
  bool takes_value(const Runner& runner) const {
    if (is_listed(word(), options_with_a_file)) return true;
    if (runner.is_wrapper) return is_listed(word(), wrappers_options_with_a_name);
    std::error_code absent;
    const bool may_be_script = word(1).ends_with(".py") || word(1).ends_with(".sh") ||
                               fs::is_regular_file(folder_ / word(1), absent);
    return !word(1).starts_with('-') && !may_be_script;
  }

  std::span<const std::string> words_;
  fs::path folder_;
  std::size_t at_ = 0;
};

/// Which word of a command would name its script: the program, or an interpreter's first argument,
/// also behind wrappers such as `env`. `folder` is where the command is to run.
std::optional<std::size_t> script_word(std::span<const std::string> command,
                                       const std::string& folder) {
  return CommandReader{command, folder}.find_script();
}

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
