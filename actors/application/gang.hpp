#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "protocol/model/job_update.hpp"

namespace heddle {

/// What makes a job's tasks one: they start together once they know where to meet, the first to
/// fail stops the rest, and all are tried again or none.
class Gang {
 public:
  explicit Gang(GangState standing = {}) : standing_{std::move(standing)} {}

  const GangState& standing() const { return standing_; }

  /// Keeps a member's launch back until `release`. Returns how many are kept.
  std::size_t muster(Launch launch, std::string address);
  bool is_mustering() const { return !mustered_.empty(); }
  /// The launches, each told where the others are and at which port of the first they meet.
  std::vector<Launch> release(std::uint32_t port, double gpus_each);

  /// `losses` are the gang's, as this member counts them. After a `final` end there is no other
  /// round. Returns whether this is the end that stops the round.
  bool note_end(const TaskStatus& member, std::uint32_t losses, bool final);
  bool has_timed_out() const {
    return standing_.stopped_by && standing_.stopped_by->state == State::timed_out;
  }
  bool is_broken() const { return standing_.stopped_by.has_value(); }
  /// For the members that were stopped.
  std::string why_broken() const;
  /// For a broken round whose members have all ended. Returns whether there is to be another.
  bool try_again(std::uint32_t retries);

 private:
  struct Member {
    Launch launch;
    std::string address;
  };

  GangState standing_;
  std::map<std::uint32_t, Member> mustered_;
};

}  // namespace heddle
