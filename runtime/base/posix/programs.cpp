#include "runtime/base/posix/programs.hpp"

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle {

std::filesystem::path find_own_program(std::string_view name) {
  const auto beside = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const auto libexec = (beside / HEDDLE_LIBEXEC_FROM_BIN).lexically_normal();
  for (const auto& folder : {beside, libexec}) {
    if (std::error_code absent; std::filesystem::exists(folder / name, absent))
      return folder / name;
  }
  throw Error{
      fmt::format("this needs the program {}, which is in neither {} nor {}; copy it from "
                  "where heddle came from, or install Heddle again",
                  name, printable(beside.native()), printable(libexec.native()))};
}

}  // namespace heddle
