#include "runtime/cli/command_line.hpp"

int main(int argc, char** argv) {
  return heddle::cli::run_command_line(argc, argv, &heddle::cli::server_calls);
}
