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
  /// The same for a job that is counted already, and is to take this much more.
  void check_growth(const std::string& user, std::size_t bytes) const;
  Ticket charge(const std::string& user, const JobSpec& job);

 private:
  struct Use {
    std::size_t jobs = 0;
    std::size_t bytes = 0;
  };

  Use use_of(const std::string& user) const;

  std::map<std::string, std::shared_ptr<Use>> users_;
};

}  // namespace heddle
