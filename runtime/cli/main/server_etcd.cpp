#include <cstdlib>

#include "runtime/cli/command_line.hpp"

int main(int argc, char** argv) {
  using namespace heddle;
  // gRPC's own resolver would not find the hosts that only the system's name services know.
  ::setenv("GRPC_DNS_RESOLVER", "native", 0);
  const cli::EtcdCalls etcd{run_elected_manager, export_store, import_store, read_roster};
  return cli::run_command_line(argc, argv, &cli::server_calls, &etcd);
}
