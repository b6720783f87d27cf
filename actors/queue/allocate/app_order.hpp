#pragma once

#include <map>

#include "actors/queue/allocate/scheduling_classes.hpp"

namespace heddle {

/// Applications by their users' rank, then by their own. So all of a user's move at the cost of
/// one.
class RankedApps {
  using Row = std::map<Rank, SchedulerApp*>;
  using Rows = std::map<UserRank, Row>;

 public:
  class Iterator {
   public:
    Iterator(Rows::const_iterator row, Rows::const_iterator end, Row::const_iterator entry)
        : row_{row}, end_{end}, entry_{entry} {
      skip_ends_of_rows();
    }

    SchedulerApp* operator*() const { return entry_->second; }
    Position position() const { return {row_->first, entry_->first}; }
    Iterator& operator++() {
      ++entry_;
      skip_ends_of_rows();
      return *this;
    }
    bool operator==(std::default_sentinel_t) const { return row_ == end_; }

   private:
    void skip_ends_of_rows() {
      while (entry_ == row_->second.end()) {
        if (++row_ == end_) return;
        entry_ = row_->second.begin();
      }
    }

    Rows::const_iterator row_;
    Rows::const_iterator end_;
    Row::const_iterator entry_;
  };

  Iterator begin() const { return {rows_.begin(), rows_.end(), rows_.begin()->second.begin()}; }
  static std::default_sentinel_t end() { return {}; }
  Iterator after(const Position& position) const;
  /// There must be an application in that place.
  Iterator at(const Position& position) const;
  Iterator past_last() const;
  bool empty() const { return begin() == end(); }

  void add(SchedulerApp& app);
  void remove(const SchedulerApp& app);
  void move(const UserRank& from, const UserRank& to);

 private:
  /// The common row is always there, even if it is empty, and a user's only if it is not.
  Rows rows_{{UserRank{}, Row{}}};
};

/// The order in which a leaf's active applications get offers.
class AppOrder {
 public:
  const RankedApps& all() const { return all_; }
  /// Those with something outstanding, so that an offer need not step over the satisfied.
  const RankedApps& wanting() const { return wanting_; }

  /// Adds an active application, or moves it after a change to what it has or wants.
  void place(SchedulerApp& app, ApplicationOrder order);
  void remove(const SchedulerApp& app);
  /// Moves all of the user's applications. Smaller goes first.
  void set_usage(User& user, double usage);

  /// A skip looks at every class, so it pays once a limit has wasted as many steps.
  bool is_worth_skipping(std::size_t wasted_steps) const {
    return wasted_steps >= std::max(fewest_steps_before_skip, classes_.size());
  }
  /// The first of the wanting, from here on, whose class is not stopped.
  RankedApps::Iterator skip(const Position& from, auto is_stopped) {
    if (classes_.size() == 0) {
      for (auto* app : wanting_) classes_.place(*app);
    }
    const auto landing = classes_.first_from(from, is_stopped);
    return landing ? wanting_.at(*landing) : wanting_.past_last();
  }

 private:
  static constexpr std::size_t fewest_steps_before_skip = 6;

  RankedApps all_;
  RankedApps wanting_;
  SchedulingClasses classes_;  ///< All of the wanting, or none until a skip needs them.
};

}  // namespace heddle
