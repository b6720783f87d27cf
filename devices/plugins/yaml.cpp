#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include "devices/plugins/field.hpp"
#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

using nlohmann::json;

/// Writes aliases out in full, so it must bound them: one may hold itself, or many others.
class Expansion {
 public:
  json of(const YAML::Node& node, std::size_t depth = 0) {
    if (depth > limits::cdi_depth) {
      throw YAML::Exception{node.Mark(),
                            fmt::format("nested more than {} deep", limits::cdi_depth)};
    }
    charge(node);
    if (node.IsScalar()) return node.Scalar();
    json value;
    if (node.IsSequence()) {
      for (const auto& item : node) value.push_back(of(item, depth + 1));
    } else if (node.IsMap()) {
      for (const auto& member : node) {
        charge(member.first);
        const auto& key = member.first.Scalar();
        if (value.contains(key)) throw YAML::Exception{member.first.Mark(), "a repeated key"};
        value[key] = of(member.second, depth + 1);
      }
    }
    return value;
  }

 private:
  void charge(const YAML::Node& node) {
    bytes_ += node.Scalar().size() + 4;  // About what it would take up in the file.
    if (bytes_ > limits::tool_output_bytes) {
      throw YAML::Exception{node.Mark(), fmt::format("more than {} MiB with its aliases expanded",
                                                     limits::tool_output_bytes / limits::mib)};
    }
  }

  std::size_t bytes_ = 0;
};

}  // namespace

Field Field::from_yaml(const std::string& text, const std::string& source) {
  try {
    return {Expansion{}.of(YAML::Load(text)), source};
  } catch (const YAML::Exception& error) {
    throw Error{fmt::format("{} cannot be read as YAML at line {}: {}", printable(source),
                            error.mark.line + 1, printable(error.msg))};
  }
}

}  // namespace heddle::plugins
