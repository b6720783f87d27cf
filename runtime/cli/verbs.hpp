#pragma once

#include "runtime/cli/command_line.hpp"
#include "runtime/cli/invocation.hpp"

namespace heddle::cli {

// The one table behind dispatch, --help, the manual page and the shells' completions.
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

// Each verb returns its exit code, or throws `Error`.
namespace verbs {

int run(const Invocation& invocation);

int submit(const Invocation& invocation);
int wait(const Invocation& invocation);
int logs(const Invocation& invocation);
int cancel(const Invocation& invocation);
int exec(const Invocation& invocation);
int retry(const Invocation& invocation);
int hold(const Invocation& invocation);
int release(const Invocation& invocation);
int update(const Invocation& invocation);
int show(const Invocation& invocation);
int why(const Invocation& invocation);
int jobs(const Invocation& invocation);

int nodes(const Invocation& invocation);
int queues(const Invocation& invocation);
int devices(const Invocation& invocation);
int usage(const Invocation& invocation);
int web(const Invocation& invocation);
int drain(const Invocation& invocation);
int resume(const Invocation& invocation);
int forget(const Invocation& invocation);
int reload(const Invocation& invocation);

int login(const Invocation& invocation);
int create_token(const Invocation& invocation);
int list_tokens(const Invocation& invocation);
int revoke_token(const Invocation& invocation);

int up(const Invocation& invocation);
int manager(const Invocation& invocation);
int agent(const Invocation& invocation);

int export_store(const Invocation& invocation);
int import_store(const Invocation& invocation);
int store_status(const Invocation& invocation);

int check(const Invocation& invocation);
int replay(const Invocation& invocation);
int simulate(const Invocation& invocation);
int spark_plan(const Invocation& invocation);
int yarn_conf(const Invocation& invocation);

int manual(const Invocation& invocation);
int completions(const Invocation& invocation);

}  // namespace verbs
}  // namespace heddle::cli
