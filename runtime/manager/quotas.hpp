#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "heddle/job.hpp"

namespace heddle {

/// How much of the manager's memory each user's unfinished jobs take.
class Quotas {
 public:
  /// Counts a job against its user for as long as a copy exists.
  using Ticket = std::shared_ptr<void>;

  /// Throws `Error` if one more job would take the user past a limit.
  void check(const std::string& user, const JobSpec& job) const;
  Ticket charge(const std::string& user, const JobSpec& job);

 private:
  struct Use {
    std::size_t jobs = 0;
    std::size_t bytes = 0;
  };

  std::map<std::string, std::shared_ptr<Use>> users_;
};

}  // namespace heddle
