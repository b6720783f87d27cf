#pragma once

#include <map>

#include "actors/queue/allocate/scheduling_classes.hpp"

namespace heddle {

/// Applications by band, and within each by rank. So all of a user's can move at the cost of one.
class RankedLine {
  using Row = std::map<Rank, Tenant*>;
  using Rows = std::map<Band, Row>;

 public:
  class Iterator {
   public:
    Iterator(Rows::const_iterator row, Rows::const_iterator end, Row::const_iterator entry)
        : row_{row}, end_{end}, entry_{entry} {
      skip_ends_of_rows();
    }

    Tenant* operator*() const { return entry_->second; }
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

  void add(Tenant& tenant);
  void remove(const Tenant& tenant);
  void move(const Band& from, const Band& to);

 private:
  /// The common band is always there, even if it is empty, and users' only if they are not.
  Rows rows_{{Band{}, Row{}}};
};

/// The order in which a leaf's active applications get offers.
class Lineup {
 public:
  const RankedLine& all() const { return all_; }
  /// Those with something outstanding, so that an offer need not step over the satisfied.
  const RankedLine& wanting() const { return wanting_; }

  /// Adds an active application, or moves it after a change to what it has or wants.
  void place(Tenant& tenant, ApplicationOrder order);
  void remove(const Tenant& tenant);
  /// Moves all of the user's applications. Smaller goes first.
  void set_standing(User& user, double standing);

  /// A leap looks at every cohort, so it pays after as many steps that a limit has made vain.
  bool is_worth_a_leap(std::size_t vain_steps) const {
    return vain_steps >= std::max(fewest_steps_before_leap, cohorts_.size());
  }
  /// The first of the wanting, from here on, whose cohort is not stopped.
  RankedLine::Iterator leap(const Position& from, auto is_stopped) {
    if (cohorts_.size() == 0) {
      for (auto* tenant : wanting_) cohorts_.place(*tenant);
    }
    const auto landing = cohorts_.first_from(from, is_stopped);
    return landing ? wanting_.at(*landing) : wanting_.past_last();
  }

 private:
  static constexpr std::size_t fewest_steps_before_leap = 6;

  RankedLine all_;
  RankedLine wanting_;
  Cohorts cohorts_;  ///< All of the wanting, or none until a leap needs them.
};

}  // namespace heddle
