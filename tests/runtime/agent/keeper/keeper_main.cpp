#include "runtime/agent/keeper/keeper.hpp"

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const std::filesystem::path state = arguments[2];
  std::error_code absent;
  const auto mounts = state / "mountinfo";
  return exists(mounts, absent) ? heddle::run_keeper(state, mounts) : heddle::run_keeper(state);
}
