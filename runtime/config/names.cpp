#include "runtime/config/names.hpp"

#include <fmt/format.h>
#include <kj/encoding.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::config {

bool is_utf8(std::string_view text) {
  return !kj::encodeUtf32(kj::arrayPtr(text.data(), text.size())).hadErrors;
}

void check_name(std::string_view name, std::string_view what) {
  const bool sized = !name.empty() && name.size() <= limits::name_bytes;
  if (sized && is_utf8(name) && printable(name) == name) return;
  throw Error{fmt::format("{} cannot name a {}; use 1 to {} printable characters, in UTF-8",
                          quote(name), what, limits::name_bytes)};
}

}  // namespace heddle::config
