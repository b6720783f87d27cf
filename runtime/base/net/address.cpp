#include "runtime/base/net/address.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle {
namespace {

constexpr std::string_view unix_prefix = "unix:";

[[noreturn]] void refuse(std::string_view text) {
  throw Error{
      fmt::format("{} is not an address: write HOST:PORT, [IPV6]:PORT or unix:PATH", quote(text))};
}

}  // namespace

Address parse_address(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) refuse(text);
  if (text.starts_with(unix_prefix) && text != unix_prefix) {
    return {.path = text.substr(unix_prefix.size())};
  }

  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) refuse(text);
  auto host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[]/ ") != std::string_view::npos) {
    refuse(text);
  }

  const auto port = to_number<decltype(Address::port)>(text.substr(colon + 1));
  if (host.empty() || !port) refuse(text);
  return {.host = std::string{host}, .port = *port};
}

std::string host_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

std::string to_string(const Address& address) {
  if (address.is_unix()) return fmt::format("{}{}", unix_prefix, address.path.string());
  if (address.host.find(':') != std::string::npos) {
    return fmt::format("[{}]:{}", address.host, address.port);
  }
  return fmt::format("{}:{}", address.host, address.port);
}

}  // namespace heddle
