#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

namespace heddle::testing {

using Environment = std::map<std::string, std::string>;

/// A deadline that only a failing test meets.
inline std::chrono::seconds patience{60};

/// Polls, for as long as that.
bool eventually(const std::function<bool()>& condition);

/// Empty if there is no such file.
std::string contents_of(const std::filesystem::path& file);

struct Result {
  int code = 0;  ///< Negative if a signal killed the program itself.
  std::string out;
  std::string err;

  bool operator==(const Result&) const = default;
};

std::ostream& operator<<(std::ostream& stream, const Result& result);

struct Surroundings {
  std::filesystem::path folder;
  Environment environment;
  /// Runs in the child. If it returns false, the program does not start.
  std::function<bool()> prepare;
};

/// A real program, as a child of the test. It is killed with this object.
class Process {
 public:
  /// It writes to `record`.out and `record`.err.
  Process(std::vector<std::string> command, const Surroundings& surroundings,
          const std::filesystem::path& record);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  std::string out() const { return contents_of(out_); }
  std::string err() const { return contents_of(err_); }
  std::uintmax_t out_bytes() const { return file_size(out_); }
  /// Waits until stderr has `text`.
  bool says(std::string_view text) const;
  /// Waits until stdout has `text`.
  bool prints(std::string_view text) const;

  pid_t pid() const { return pid_; }
  bool is_running();
  void signal(int number);
  Result finish();
  Result stop(int signal_number);

 private:
  std::filesystem::path out_;
  std::filesystem::path err_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace heddle::testing
