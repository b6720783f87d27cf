#pragma once

#include "runtime/manager/job_desk.hpp"
#include "runtime/manager/node_registry.hpp"

namespace heddle::manager {

/// What a gateway needs in order to serve another protocol's clients as the manager does its own.
struct Context {
  Loop& loop;
  const Log& log;
  Store& store;
  QueueHandle root;
  JobDesk& jobs;
  NodeRegistry& nodes;
  const std::shared_ptr<const Config>& config;  ///< The present one.
};

}  // namespace heddle::manager
