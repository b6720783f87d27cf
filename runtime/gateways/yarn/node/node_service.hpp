#pragma once

#include <filesystem>
#include <memory>

#include "runtime/agent/container_host.hpp"
#include "runtime/base/loop/log.hpp"

namespace heddle {
class AsioLoop;
}  // namespace heddle

namespace heddle::yarn {

struct NodeSetup {
  std::filesystem::path state;
  std::uint16_t port = 0;         ///< Or else any, and the same again after a restart.
  std::filesystem::path scratch;  ///< Empty: the system's folder for temporary files.
  Log log;
};

/// What YARN's masters take for a node manager. It listens only once a manager with a gateway has
/// told it to, and throws `Error` out of the loop if it cannot.
std::unique_ptr<ContainerHost> make_node_service(AsioLoop& loop, NodeSetup setup);

}  // namespace heddle::yarn
