#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/cli/invocation.hpp"

// The one table behind dispatch, --help, the manual page and the shells' completions.
namespace heddle::cli {

struct Verb {
  std::string_view heading;  ///< Of the part of --help that begins with this verb.
  Synopsis synopsis;
  int (*run)(const Invocation&) = nullptr;
  /// It exits with its tasks' codes, so Heddle's own errors need one that tasks rarely use.
  bool exits_as_tasks = false;
};

inline constexpr std::string_view purpose =
    "Heddle shares a cluster's CPUs, memory, GPUs and FPGAs between teams.";

std::span<const Verb> all_verbs();

/// A verb declares its options as it runs, so this runs it with --help.
std::vector<OptionGroup> options_of(const Verb& verb);

}  // namespace heddle::cli
