#pragma once

#include <string>

#include <sys/utsname.h>

namespace heddle {

inline std::string host_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

}  // namespace heddle
