#pragma once

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <utility>

#include "protocol/model/amounts.hpp"
#include "protocol/model/attempt.hpp"

namespace heddle {

/// What an attempt has been warned of, and what that makes of an end of its own.
class NoticeState {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// A task that has been spared may still be leaving, and its 0 would pass for finished work.
  static constexpr std::chrono::minutes margin{1};

  void of_preemption(Notice notice, Time now) {
    notice_ = std::move(notice);
    noticed_ = now;
  }
  /// With none, the limit has moved away since the warning.
  void of_time_limit(std::optional<std::chrono::milliseconds> limit) { time_limit_ = limit; }

  Outcome judge(Outcome own, Time now) const {
    const auto since_notice = std::chrono::ceil<std::chrono::milliseconds>(now - noticed_);
    if (notice_ && since_notice - margin <= notice_->grace) {
      return {State::preempted, own.exit_code, notice_->reason};
    }
    if (!time_limit_) return own;
    return {State::timed_out, exit_code::timed_out,
            "it ended with code " + std::to_string(own.exit_code) +
                " after the warning of its time limit of " + format_duration(*time_limit_)};
  }

 private:
  std::optional<Notice> notice_;
  Time noticed_;
  std::optional<std::chrono::milliseconds> time_limit_;
};

}  // namespace heddle
