#pragma once

#include "runtime/cli/invocation.hpp"

// Each verb returns its exit code, or throws `Error`.
namespace heddle::cli::verbs {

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

}  // namespace heddle::cli::verbs
