// Commands on the manager's machine do without TLS, where the kernel vouches for the manager.

#include "runtime/base/net/shortcut.hpp"

#include "runtime/base/net/socket.hpp"
#include "tests/cluster/cluster.hpp"
#include "tests/runtime/agent/keeper/privileges.hpp"

namespace heddle::testing {
namespace {

TEST_CASE_METHOD(Cluster,
                 "the shortcut is only for the certificate and address that a file names") {
  start_manager();
  auto credentials = read_credentials(path("manager/admin.cluster"));
  CHECK(take_shortcut(credentials));

  credentials.address.replace(0, credentials.address.find(':'), "localhost");
  CHECK_FALSE(take_shortcut(credentials));
  write_credentials(path("tls.cluster"), credentials);
  CHECK(heddle("jobs --cluster tls.cluster").code == 0);
}

TEST_CASE("another user's socket is not taken for the shortcut") {
  if (!is_root()) return;
  const Credentials credentials{"127.0.0.1:" + std::to_string(::getpid()), std::string(64, 'a')};
  const auto endpoint = resolve(parse_address(shortcut_of(credentials))).front();
  const auto socket = open_socket(endpoint);
  REQUIRE(::bind(socket.get(), endpoint.get(), endpoint.size) == 0);
  const uid_t listener = GENERATE(0, 1);
  REQUIRE(::seteuid(listener) == 0);
  const int listening = ::listen(socket.get(), 1);
  REQUIRE(::seteuid(0) == 0);
  REQUIRE(listening == 0);
  CHECK(static_cast<bool>(take_shortcut(credentials)) == (listener == 0));
}

}  // namespace
}  // namespace heddle::testing
