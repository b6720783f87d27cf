#pragma once

#include <filesystem>
#include <memory>

#include "runtime/agent/keeper/launcher.hpp"

namespace boost::asio {
class io_context;
}

namespace heddle {

/// The real launcher. Its `open` connects to the keeper of the folder `state`, or starts
/// `keeper_program` as `heddle keeper STATE`. If that is impossible, `Error` is thrown: by `open`,
/// or later out of the loop. With `ends_with_agent`, the tasks end with the launcher or its
/// process. `memory_mb` is for all tasks together.
std::unique_ptr<Launcher> make_keeper_launcher(boost::asio::io_context& io,
                                               const std::filesystem::path& state,
                                               const std::filesystem::path& keeper_program,
                                               bool ends_with_agent = false,
                                               std::int64_t memory_mb = 0);

}  // namespace heddle
