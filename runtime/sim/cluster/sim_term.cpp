#include "runtime/sim/cluster/sim_term.hpp"

#include "protocol/model/limits.hpp"

namespace heddle {

class SimTerm::GuardedStore final : public KeyValueStore {
 public:
  GuardedStore(std::shared_ptr<SimTerm> term, std::shared_ptr<KeyValueStore> disk)
      : term_{std::move(term)}, disk_{std::move(disk)} {}

  void read(const std::function<void(const Frame&)>& take) override { disk_->read(take); }

  void write(const Batch& batch) override {
    if (!term_->is_lost_) return disk_->write(batch);
    term_->is_held_ = false;
    throw Error{"another manager has been elected"};
  }

 private:
  std::shared_ptr<SimTerm> term_;
  std::shared_ptr<KeyValueStore> disk_;
};

class SimTerm::GuardedLink final : public Link {
 public:
  GuardedLink(SimTerm& term, std::shared_ptr<Link> wire) : term_{term}, wire_{std::move(wire)} {}

  void start(Handlers handlers, std::size_t) override {
    handlers_ = std::make_shared<Handlers>(std::move(handlers));
    const auto deferred = [this](auto Handlers::* handler) {
      return [&term = term_, handlers = std::weak_ptr{handlers_}, handler](const auto& what) {
        term.when_awake([handlers, handler, what] {
          if (const auto open = handlers.lock()) ((*open).*handler)(what);
        });
      };
    };
    // The manager would have raised its limit by the time that it read a frame which waits.
    wire_->start({deferred(&Handlers::on_frame), deferred(&Handlers::on_closed)},
                 limits::frame_bytes);
  }

  void send(Frame frame) override {
    term_.when_awake([wire = wire_, frame = std::move(frame)] { wire->send(frame); });
  }

  void close() override {
    handlers_.reset();
    term_.when_awake([wire = wire_] { wire->close(); });
  }

  void set_frame_limit(std::size_t) override {}
  std::size_t backlog_bytes() const override { return 0; }

 private:
  SimTerm& term_;
  std::shared_ptr<Link> wire_;
  std::shared_ptr<Handlers> handlers_;
};

std::shared_ptr<KeyValueStore> SimTerm::guard(std::shared_ptr<KeyValueStore> disk) {
  return std::make_shared<GuardedStore>(shared_from_this(), std::move(disk));
}

std::shared_ptr<Link> SimTerm::guard(std::shared_ptr<Link> link) {
  return std::make_shared<GuardedLink>(*this, std::move(link));
}

void SimTerm::when_awake(Loop::Task task) {
  if (is_paused_) return held_back_.push_back(std::move(task));
  task();
}

void SimTerm::wake() {
  while (!held_back_.empty()) {
    const auto task = std::move(held_back_.front());
    held_back_.pop_front();
    task();
  }
  is_paused_ = false;
}

}  // namespace heddle
