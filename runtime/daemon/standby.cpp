#include "runtime/daemon/standby.hpp"

#include "runtime/daemon/manager_service.hpp"

namespace heddle {

Standby::Standby(AsioLoop& loop, const ManagerOptions& options)
    : loop_{loop},
      announcer_{loop},
      certificate_{Certificate::load_or_create(options.state)},
      listener_{loop.io(), options.listen, &certificate_, std::bind_front(&Standby::accept, this)} {
  if (is_on(options.web)) web_.emplace(loop, options, http::standby_service(signpost_));
}

Standby::~Standby() {
  while (!visitors_.empty()) drop(visitors_.begin()->first);
}

void Standby::take_note(const etcd::Roster& roster, const std::string& trouble) {
  auto directory = directory_of(roster);
  directory.leads = false;
  directory.trouble = trouble;
  announcer_.announce(std::move(directory));

  const bool has_leader =
      roster.leader && trouble.empty() && !(web_ && roster.leader->web == web_->url());
  signpost_ = {has_leader ? roster.leader->web : "", trouble};
}

void Standby::accept(const std::shared_ptr<Link>& link) {
  if (visitors_.size() >= limits::connections) drop(visitors_.begin()->first);
  const auto leave = [this, visitor = ++arrivals_](const auto&...) { drop(visitor); };
  visitors_[arrivals_] = {link, loop_.after(limits::search_time, leave)};
  link->start({.on_frame = leave, .on_closed = leave}, limits::greeting_frame_bytes);
  announcer_.greet(link);
}

void Standby::drop(std::uint64_t visitor) { visitors_.extract(visitor).mapped().link->close(); }

}  // namespace heddle
