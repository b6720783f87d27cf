#pragma once

#include "actors/messages.hpp"

namespace heddle::manager {

/// Apart from manager.hpp, so that those who only run a manager need not compile CAF's headers.
struct Actors {
  QueueHandle root;
};

}  // namespace heddle::manager
