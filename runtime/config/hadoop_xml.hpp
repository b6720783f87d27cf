#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <pugixml.hpp>

#include "runtime/config/hadoop_settings.hpp"

namespace heddle::config {

class XmlFile {
 public:
  /// Throws `Error` if `text` is not well-formed.
  XmlFile(std::filesystem::path path, std::string_view text);

  const std::filesystem::path& path() const { return path_; }
  pugi::xml_node root() const { return document_.document_element(); }

  /// "file:line", for a message.
  std::string place(pugi::xml_node node) const { return place(node.offset_debug()); }

 private:
  std::string place(std::ptrdiff_t offset) const;

  std::filesystem::path path_;
  std::vector<std::ptrdiff_t> line_starts_{0};
  pugi::xml_document document_;
};

/// Adds the properties of a `<configuration>`, and of the local files that it includes.
void read_hadoop_xml(const XmlFile& file, HadoopSettings& settings);

}  // namespace heddle::config
