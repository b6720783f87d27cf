#include "runtime/sim/cluster/simulated_transport.hpp"

#include "runtime/sim/cluster/simulation.hpp"

namespace heddle {
namespace {

constexpr std::chrono::hours longest_wait{24};

class SimulatedTransport final : public Transport {
 public:
  SimulatedTransport(std::shared_ptr<Simulation> simulation, std::string token)
      : simulation_{std::move(simulation)}, token_{std::move(token)} {}

  Dialled dial() override {
    if (!dialling_since_) dialling_since_ = now();
    if (now() - *dialling_since_ > longest_wait) {
      dialling_since_.reset();
      throw Error{"a day of virtual time has passed, and there is still no manager"};
    }
    std::shared_ptr<Link> link;
    std::optional<Error> failure;
    simulation_->dial_as_client([&](std::shared_ptr<Link> made) { link = std::move(made); },
                                [&](const Error& error) { failure = error; });
    if (!link && !failure) run_until([&] { return link || failure; }, std::nullopt);
    if (!link) throw Error{*failure};
    dialling_since_.reset();
    return {std::move(link), token_};
  }

  Clock::time_point now() const override { return simulation_->loop().now(); }

  void run_until(const std::function<bool()>& done,
                 std::optional<Clock::time_point> deadline) override {
    auto& loop = simulation_->loop();
    const auto end = deadline.value_or(now() + longest_wait);
    loop.settle();
    while (!done() && loop.advance_to_next(end)) {
    }
    if (done()) return;
    if (!deadline) throw Error{"a day of virtual time has passed, and the job has not ended"};
    loop.advance(end - now());
  }

 private:
  std::shared_ptr<Simulation> simulation_;
  std::string token_;
  std::optional<Clock::time_point> dialling_since_;
};

}  // namespace

std::unique_ptr<Transport> make_simulated_line(std::shared_ptr<Simulation> simulation,
                                               std::string token) {
  return std::make_unique<SimulatedTransport>(std::move(simulation), std::move(token));
}

}  // namespace heddle
