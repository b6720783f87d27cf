#include "tests/cluster/etcd.hpp"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include "protocol/model/text.hpp"
#include "runtime/base/net/socket.hpp"

namespace heddle::testing {

bool has_etcd() {
  for (const auto& folder : split_list(std::getenv("PATH"), ':')) {
    if (std::filesystem::exists(folder + "/etcd")) return true;
  }
  WARN("SKIPPED: etcd is not on the path");
  return false;
}

std::string start_etcd(Sandbox& sandbox, const std::string& options) {
  const auto port = free_port();
  auto& etcd =
      sandbox.start_shell(fmt::format("PATH='{0}' exec etcd --data-dir etcd --heartbeat-interval "
                                      "10 --election-timeout 100 --listen-client-urls {1}{2} "
                                      "--advertise-client-urls {1}{2} --listen-peer-urls {1}0 {3}",
                                      std::getenv("PATH"), "http://127.0.0.1:", port, options));
  REQUIRE(etcd.says("ready to serve client requests"));
  return fmt::format("etcd://127.0.0.1:{}", port);
}

}  // namespace heddle::testing
