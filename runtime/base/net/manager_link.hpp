#pragma once

#include "protocol/wire/wire.hpp"
#include "runtime/base/net/leader_search.hpp"

namespace heddle {

/// A link to a manager that speaks first. It keeps the `Directory` frames to itself, and closes
/// when an elected leader's stop coming.
class ManagerLink final : public Link, public std::enable_shared_from_this<ManagerLink> {
 public:
  /// Hears of the link until someone starts it.
  struct Scout {
    std::function<void(const wire::Directory&)> on_directory;
    std::function<void(const std::string& why)> on_closed;
  };

  ManagerLink(std::string address, std::shared_ptr<Link> wire, SearchMeans means,
              std::shared_ptr<Bearings> bearings)
      : address_{std::move(address)},
        wire_{std::move(wire)},
        means_{std::move(means)},
        bearings_{std::move(bearings)} {}

  void listen(Scout scout);

  void start(Handlers handlers, std::size_t frame_limit) override;
  void set_frame_limit(std::size_t bytes) override { wire_->set_frame_limit(bytes); }
  void send(Frame frame) override { wire_->send(std::move(frame)); }
  std::size_t backlog_bytes() const override { return wire_->backlog_bytes(); }
  void close() override;

 private:
  void on_frame(const Frame& frame);
  void learn(const wire::Directory& directory);
  void count_pulses();
  void fail(const std::string& why);

  std::string address_;
  std::shared_ptr<Link> wire_;
  SearchMeans means_;
  std::shared_ptr<Bearings> bearings_;
  Scout scout_;
  Handlers handlers_;
  bool is_elected_ = false;
  int missed_pulses_ = 0;
  std::optional<std::string> why_closed_;
};

/// Whether another has been elected since.
inline bool is_outdated(const wire::Directory& directory, const Bearings& bearings) {
  return directory.leads && directory.realm == bearings.realm && directory.epoch < bearings.epoch;
}

}  // namespace heddle
