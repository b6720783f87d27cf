#include "runtime/base/net/manager_link.hpp"

#include <utility>

#include "protocol/model/limits.hpp"

namespace heddle {

void ManagerLink::listen(Scout scout) {
  scout_ = std::move(scout);
  const auto self = shared_from_this();
  wire_->start({.on_frame = std::bind_front(&ManagerLink::on_frame, self),
                .on_closed = std::bind_front(&ManagerLink::fail, self)},
               limits::credential_file_bytes);
}

void ManagerLink::start(Handlers handlers, std::size_t frame_limit) {
  scout_ = {};
  handlers_ = std::move(handlers);
  wire_->set_frame_limit(frame_limit);
  if (why_closed_) {
    means_.after({}, std::bind_front(&ManagerLink::fail, shared_from_this(), *why_closed_));
  } else if (is_elected_) {
    count_pulses();
  }
}

void ManagerLink::close() {
  const auto alive = shared_from_this();
  scout_ = {};
  handlers_ = {};
  wire_->close();
}

// The handlers are called through copies, since they may close the link.
void ManagerLink::on_frame(const Frame& frame) {
  missed_pulses_ = 0;
  std::optional<wire::Directory> directory;
  try {
    directory = wire::directory_in(frame);
  } catch (const Error& fault) {
    return fail(fault.what());
  }
  if (!directory) {
    if (const auto deliver = handlers_.on_frame) deliver(frame);
    return;
  }
  if (!is_outdated(*directory, *bearings_)) learn(*directory);
  if (const auto report = scout_.on_directory) report(*directory);
}

void ManagerLink::learn(const wire::Directory& directory) {
  if (directory.leads) {
    is_elected_ = directory.epoch != 0;
    bearings_->realm = directory.realm;
    bearings_->epoch = directory.epoch;
  }
  // One that is cut off from the store may have an old list, or none.
  if (!directory.trouble.empty() || directory.managers.size() > limits::managers) return;
  // A lone manager lists none. If it is what is left of several, the credentials may not name it.
  auto managers = directory.managers;
  if (managers.empty() && !bearings_->managers.empty()) managers = {address_};
  const bool is_news = std::exchange(bearings_->managers, managers) != managers;
  if (is_news && bearings_->on_new_list) bearings_->on_new_list(managers);
}

// By counting, not by the clock: a client's loop stands still between its calls.
void ManagerLink::count_pulses() {
  means_.after(limits::leader_pulse, [link = weak_from_this()] {
    const auto self = link.lock();
    if (!self || !self->handlers_.on_closed) return;
    if (++self->missed_pulses_ > limits::missed_pulses)
      return self->fail("the leader has fallen silent");
    self->count_pulses();
  });
}

void ManagerLink::fail(const std::string& why) {
  const auto alive = shared_from_this();
  const auto report = handlers_.on_closed ? handlers_.on_closed : scout_.on_closed;
  why_closed_ = why;
  close();
  if (report) report(why);
}

}  // namespace heddle
