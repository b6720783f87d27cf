#include "devices/plugins/scan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {

std::vector<std::string> lines(std::string_view text) { return split_list(text, '\n'); }

std::vector<std::string> words(std::string_view text) {
  std::string spaced{text};
  std::ranges::replace(spaced, '\t', ' ');
  return split_list(spaced, ' ');
}

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
  const auto start = text.find(open);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + open.size());
  return trim(text.substr(0, text.find(close)));
}

std::string pci_address(unsigned domain, unsigned bus, unsigned slot, unsigned function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
}

std::optional<std::string> pci_address(std::string_view text) {
  const auto dot = text.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  auto parts = split_list(text.substr(0, dot), ':');
  if (parts.size() == 2) parts.insert(parts.begin(), "0");
  if (parts.size() != 3) return std::nullopt;

  const auto domain = to_number<unsigned>(parts[0], 16);
  const auto bus = to_number<unsigned>(parts[1], 16);
  const auto slot = to_number<unsigned>(parts[2], 16);
  const auto function = to_number<unsigned>(text.substr(dot + 1), 16);
  if (!domain || !bus || !slot || !function) return std::nullopt;
  if (*bus > 0xff || *slot > 0x1f || *function > 7) return std::nullopt;
  return pci_address(*domain, *bus, *slot, *function);
}

void throw_garbled(std::string_view source, std::string_view problem) {
  throw Error{fmt::format("{} is cut short or garbled ({}); look at it by hand, and at the driver",
                          printable(source), problem)};
}

}  // namespace heddle::plugins
