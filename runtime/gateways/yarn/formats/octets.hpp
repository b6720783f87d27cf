#pragma once

#include <string_view>

namespace heddle::yarn {

inline const unsigned char* octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

}  // namespace heddle::yarn
