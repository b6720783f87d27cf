#pragma once

#include <functional>

#include "protocol/wire/wire.hpp"

namespace heddle {

/// The seam between an agent and the part of the YARN gateway that is on its node.
class ContainerHost {
 public:
  struct AgentCalls {
    std::function<void(wire::Body)> tell_manager;
    std::function<bool(const AttemptKey&)> is_running;
  };

  virtual ~ContainerHost() = default;

  /// Called once, before anything else.
  virtual void attach(AgentCalls agent) = 0;
  virtual void on_joined(const wire::YarnTerms& terms) = 0;
  virtual void on_parted() = 0;
  virtual void on_started(const wire::ContainerStarted& answer) = 0;
  virtual void prepare(Launch& launch) = 0;
  /// Some attempt has ended, and may have left files.
  virtual void tidy() = 0;
  /// A chunk of a file of a container's log folder. The caller says whether it is `complete`.
  virtual wire::Output read_log(const AttemptKey& key, const std::string& file,
                                std::uint64_t from) const = 0;
};

}  // namespace heddle
