#include "runtime/config/hadoop_xml.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/config/names.hpp"

namespace heddle::config {
namespace {

std::string_view local_name(pugi::xml_node node) {
  const std::string_view name = node.name();
  return name.substr(name.find(':') + 1);
}

// A property's field is an element or an attribute. Comments may cut its text in pieces.
std::string field(pugi::xml_node property, const char* name) {
  std::string text = property.attribute(name).value();
  for (const auto element : property.children(name)) {
    text.clear();
    for (const auto piece : element) text += piece.value();
  }
  return text;
}

class Reader {
 public:
  explicit Reader(HadoopSettings& settings) : settings_{settings} {}

  void read(const XmlFile& file) {
    if (local_name(file.root()) == "property") {
      read_property(file, file.root());
    } else if (local_name(file.root()) == "configuration") {
      read_children(file, file.root());
    } else {
      throw Error{
          fmt::format("{}: {} is not the top element of a file that Heddle reads; give "
                      "capacity-scheduler.xml, yarn-site.xml or resource-types.xml",
                      file.place(file.root()), quote(file.root().name()))};
    }
  }

 private:
  void read_children(const XmlFile& file, pugi::xml_node parent) {
    for (const auto node : parent) {
      const auto name = local_name(node);
      if (!name.empty() && ++entries_ > limits::config_entries) {
        throw Error{fmt::format("{}: the file is past the limit of {} properties", file.place(node),
                                limits::config_entries)};
      }
      if (name == "property") {
        read_property(file, node);
      } else if (name == "include") {
        include(file, node);
      } else if (name == "configuration") {
        count_inclusion(file, node);
        read_children(file, node);
      } else if (const auto stray = name.empty() ? trim(node.value()) : name; !stray.empty()) {
        settings_.warn(fmt::format("{}: {} is ignored, since it is not a <property>",
                                   file.place(node), quote(stray)));
      }
    }
  }

  void read_property(const XmlFile& file, pugi::xml_node node) {
    const std::string key{trim(field(node, "name"))};
    if (key.empty()) {
      settings_.warn(file.place(node) + ": a <property> with no <name> is ignored");
      return;
    }
    if (!node.child("name").next_sibling("name").empty() || !node.child("property").empty()) {
      throw Error{fmt::format("{}: the <property> of {} holds another; give each its own element",
                              file.place(node), quote(key))};
    }
    auto value = field(node, "value");
    if (!is_utf8(key) || !is_utf8(value)) {
      throw Error{file.place(node) + ": this <property> is not in UTF-8; save the file as UTF-8"};
    }
    settings_.set(key, {.value = value.empty() ? std::nullopt : std::optional{std::move(value)},
                        .file = file.path().string(),
                        .final = to_lower(trim(field(node, "final"))) == "true"});
  }

  void include(const XmlFile& file, pugi::xml_node node) {
    count_inclusion(file, node);
    std::string_view href = node.attribute("href").value();
    if (constexpr std::string_view scheme = "file:"; href.starts_with(scheme)) {
      href.remove_prefix(scheme.size());
    }
    const auto path = file.path().parent_path() / href;
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
      const auto text = read_file(path, limits::config_file_bytes);
      included_bytes_ += text.size();
      read({path, text});
      return;
    }
    const auto fallback =
        node.find_child([](auto child) { return local_name(child) == "fallback"; });
    if (!fallback) {
      throw Error{fmt::format("{}: the included {} is not a local file; put it beside this one",
                              file.place(node), quote(href))};
    }
    read_children(file, fallback);
  }

  void count_inclusion(const XmlFile& file, pugi::xml_node node) {
    if (++inclusions_ <= limits::config_includes && included_bytes_ <= limits::config_file_bytes) {
      return;
    }
    throw Error{fmt::format(
        "{}: inclusions are past the limit of {}, or of {} MiB; look for a "
        "file that includes itself",
        file.place(node), limits::config_includes, limits::config_file_bytes / limits::mib)};
  }

  HadoopSettings& settings_;
  std::size_t entries_ = 0;
  std::size_t inclusions_ = 0;
  std::size_t included_bytes_ = 0;
};

}  // namespace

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

void read_hadoop_xml(const XmlFile& file, HadoopSettings& settings) { Reader{settings}.read(file); }

}  // namespace heddle::config
