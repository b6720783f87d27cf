#pragma once

#include <memory>
#include <string>

#include "runtime/client/transport.hpp"

namespace heddle {

class Simulation;

/// A client's way to a simulated manager. Waiting moves virtual time on, for a day at most.
std::unique_ptr<Transport> make_simulated_line(std::shared_ptr<Simulation> simulation,
                                               std::string token);

}  // namespace heddle
