#include <iostream>

#include "actors/queue/survey.hpp"
#include "devices/plugins/tool.hpp"
#include "heddle/error.hpp"
#include "runtime/cli/command_line.hpp"
#include "runtime/cli/server/simulation.hpp"
#include "runtime/gateways/yarn/client_config.hpp"
#include "runtime/sim/replay/replay.hpp"

namespace heddle::cli {
namespace {

void replay_to_stdout(const std::filesystem::path& trace) {
  replay(trace, std::cout);
  if (!std::cout.flush()) throw Error{"cannot write the output"};
}

}  // namespace

const ServerCalls server_calls{run_manager,
                               run_agent,
                               run_up,
                               start_embedded_cluster,
                               plugins::kill_running_tools,
                               preview_queues,
                               shares_depend_on_total,
                               replay_to_stdout,
                               run_simulation,
                               yarn::write_client_config};

}  // namespace heddle::cli
