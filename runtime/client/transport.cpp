#include "runtime/client/transport.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include "protocol/model/limits.hpp"
#include "runtime/base/net/leader_locator.hpp"
#include "runtime/base/net/shortcut.hpp"
#include "runtime/base/net/stream.hpp"
#include "runtime/client/finder.hpp"

namespace heddle {
namespace {

class SocketTransport final : public Transport {
 public:
  explicit SocketTransport(std::filesystem::path file) : file_{std::move(file)} {}

  Dialled dial() override {
    const auto credentials = read_credentials(file_);
    if (auto socket = take_shortcut(credentials))
      return {make_link(NetStream{io_, std::move(socket)}), credentials.token};
    std::shared_ptr<Link> link;
    std::optional<Error> failure;
    locator_.dial(
        credentials, [&](std::shared_ptr<Link> made) { link = std::move(made); },
        [&](const Error& error) { failure = error; });
    run_until([&] { return link || failure; }, std::nullopt);
    if (!link) throw Error{*failure};
    return {std::move(link), credentials.token};
  }

  Clock::time_point now() const override { return Clock::now(); }

  void run_until(const std::function<bool()>& done,
                 std::optional<Clock::time_point> deadline) override {
    const auto end = deadline.value_or(now() + limits::time_limit);
    io_.restart();
    const auto even_with_no_link = boost::asio::make_work_guard(io_);
    while (!done() && io_.run_one_until(end) > 0) {
    }
    // A process that was suspended past its deadline may have the answer waiting.
    if (!done()) io_.poll();
  }

 private:
  std::filesystem::path file_;
  boost::asio::io_context io_{1};
  LeaderLocator locator_{io_, folder_of_local_cluster()};
};

}  // namespace

std::unique_ptr<Transport> make_socket_transport(std::filesystem::path credential_file) {
  return std::make_unique<SocketTransport>(std::move(credential_file));
}

}  // namespace heddle
