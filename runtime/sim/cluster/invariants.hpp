#pragma once

#include <string>
#include <vector>

namespace heddle {

class Simulation;

/// Recounts the books from the grants, and adds what the witness has found.
std::vector<std::string> broken_invariants(Simulation& simulation);

}  // namespace heddle
