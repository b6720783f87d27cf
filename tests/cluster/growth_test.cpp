// Neither a task, nor a client, nor a stranger can make a daemon grow.

#include <array>
#include <csignal>
#include <memory>

#include <boost/endian/buffers.hpp>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "protocol/model/limits.hpp"
#include "runtime/base/net/credentials.hpp"
#include "tests/cluster/cluster.hpp"

namespace heddle::testing {
namespace {

using limits::mib;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::size_t most_memory = 1024 * mib;  // A sanitizer holds on to what is freed.
#else
constexpr std::size_t most_memory = 64 * mib;
#endif

std::size_t peak_memory_of(const Process& process) {
  const auto status = contents_of(fmt::format("/proc/{}/status", process.pid()));
  const std::string field = "VmHWM:";
  return std::stoul(status.substr(status.find(field) + field.size())) * limits::kib;
}

TEST_CASE_METHOD(Cluster, "600 MiB of output and a reader that stops do not grow the daemons") {
  auto& manager = start_manager();
  auto& agent = start_agent("a1");
  const std::size_t tasks = GENERATE(1, 150);
  CAPTURE(tasks);
  const auto script = fmt::format(R"(
    echo task $HEDDLE_TASK
    until [ -e go ]; do echo waiting >&2; sleep 0.5; done
    seq 20000; head -c {} /dev/zero)",
                                  600 * mib / tasks);
  auto& reader = start(fmt::format("run -n {} --cpus 0.01", tasks), script);
  REQUIRE(eventually([&] { return lines_of(reader.out()).size() == tasks; }));

  reader.signal(SIGSTOP);
  write("go");
  CHECK(heddle("wait 1") == Result{});
  CHECK(heddle("run -- echo served").out == "served\n");

  // It takes up where it stopped, and more passes through the daemons than they may hold.
  reader.signal(SIGCONT);
  CHECK(eventually([&] { return reader.out_bytes() > 128 * mib; }));
  reader.stop(SIGKILL);
  CHECK(peak_memory_of(manager) < most_memory);
  CHECK(peak_memory_of(agent) < most_memory);
}

/// Sends a frame's length and no more. Returns whether the manager hangs up without awaiting it.
bool is_dropped_for_announcing(std::uint32_t frame_bytes, const std::string& address) {
  const std::unique_ptr<SSL_CTX, decltype(&::SSL_CTX_free)> context{
      ::SSL_CTX_new(::TLS_client_method()), ::SSL_CTX_free};
  // A goodbye to a closed socket could raise SIGPIPE.
  ::SSL_CTX_set_quiet_shutdown(context.get(), 1);
  const std::unique_ptr<BIO, decltype(&::BIO_free_all)> peer{::BIO_new_ssl_connect(context.get()),
                                                             ::BIO_free_all};
  BIO_set_conn_hostname(peer.get(), address.c_str());
  const boost::endian::little_uint32_buf_t length{frame_bytes};
  REQUIRE(::BIO_write(peer.get(), length.data(), sizeof length) == sizeof length);

  // In the end it would drop any stranger.
  const timeval patience{.tv_sec = std::chrono::seconds{limits::handshake_time}.count() - 1};
  const auto socket = static_cast<int>(BIO_get_fd(peer.get(), nullptr));
  REQUIRE(::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
  char byte = 0;
  while (::BIO_read(peer.get(), &byte, 1) > 0) {  // Its greeting.
  }
  return !BIO_should_retry(peer.get());
}

TEST_CASE_METHOD(Cluster, "a peer that announces a large frame before its token is dropped") {
  auto& manager = start_manager();
  const auto address = read_credentials(path("manager/admin.cluster")).address;
  const auto before = peak_memory_of(manager);

  CHECK(is_dropped_for_announcing(limits::greeting_frame_bytes + 8, address));
  CHECK(is_dropped_for_announcing(limits::frame_bytes, address));
  CHECK(is_dropped_for_announcing(0xffff'fff8, address));
  CHECK(peak_memory_of(manager) < before + limits::frame_bytes / 2);
  CHECK(heddle("jobs").code == 0);
}

}  // namespace
}  // namespace heddle::testing
