#pragma once

#include "tests/cluster/sandbox.hpp"

namespace heddle::testing {

/// Whether etcd is on the path. If not, the test is reported as skipped.
bool has_etcd();

/// Starts an etcd of one member on loopback, and returns its URL once it serves.
std::string start_etcd(Sandbox& sandbox, const std::string& options = {});

}  // namespace heddle::testing
