#include "runtime/config/xml_file.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle::config {

XmlFile::XmlFile(std::filesystem::path path, std::string_view text) : path_{std::move(path)} {
  if (trim(text).empty()) {
    throw Error{printable(path_.string()) + ": the file is empty; restore it, or leave it out"};
  }
  for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
    line_starts_.push_back(static_cast<std::ptrdiff_t>(at) + 1);
  }
  // A value of one space is an ACL that admits nobody.
  const auto result =
      document_.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_ws_pcdata);
  if (!result) {
    const bool cut_short = result.offset + 1 >= std::ssize(trim(text));
    throw Error{fmt::format(
        "{}: the XML is not well-formed ({}); {}", place(result.offset),
        to_lower(result.description()),
        cut_short ? "the file seems truncated, so restore its closing tags" : "mend it there")};
  }
  if (const auto second = root().next_sibling()) {
    throw Error{fmt::format("{}: the XML is not well-formed (text after </{}>); move it inside",
                            place(second), printable(root().name()))};
  }
}

std::string XmlFile::place(std::ptrdiff_t offset) const {
  const auto line = std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin();
  return fmt::format("{}:{}", printable(path_.string()), line);
}

}  // namespace heddle::config
