#include "devices/plugins/field.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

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

using nlohmann::json;

struct Field::Document {
  json root;
  std::string source;
};

Field::Field(json&& root, const std::string& source)
    : document_{std::make_shared<Document>(std::move(root), printable(source))},
      value_{&document_->root} {}

Field Field::from_json(std::string_view text, const std::string& source) {
  try {
    return {json::parse(text), source};
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    throw Error{fmt::format("{} is cut short or is not JSON: {}", printable(source),
                            printable(cause.substr(cause.find(' ') + 1, 200)))};
  }
}

Field Field::child(const json* value, std::string name) const {
  auto field = *this;
  field.value_ = value;
  field.name_ = std::move(name);
  return field;
}

Field::operator bool() const { return value_ != nullptr && !value_->is_null(); }

bool Field::is_text() const { return *this && value_->is_string(); }

Field Field::operator[](const std::string& key) const {
  auto name = name_.empty() ? key : fmt::format("{}.{}", name_, key);
  if (!*this) return child(nullptr, std::move(name));
  expect(value_->is_object(), "an object");
  const auto found = value_->find(key);
  return child(found == value_->end() ? nullptr : &*found, std::move(name));
}

std::vector<std::string> Field::keys() const {
  if (!*this) return {};
  expect(value_->is_object(), "an object");
  std::vector<std::string> keys;
  for (const auto& member : value_->items()) keys.push_back(member.key());
  return keys;
}

std::vector<Field> Field::items() const {
  if (!*this) return {};
  expect(value_->is_array(), "a list");
  std::vector<Field> items;
  for (const auto& item : *value_) {
    items.push_back(child(&item, fmt::format("{}[{}]", name_, items.size())));
  }
  return items;
}

void Field::allow_only(std::initializer_list<std::string> known) const {
  for (const auto& key : keys()) {
    if (std::ranges::find(known, key) != known.end()) continue;
    const auto meant = nearest(key, std::span{known});
    (*this)[key].refuse(meant ? fmt::format("is not a known key; did you mean '{}'?", *meant)
                              : "is not a known key; remove it");
  }
}

std::string Field::text() const {
  expect(is_text(), "a string");
  auto text = value_->get<std::string>();
  expect(text.find('\0') == std::string::npos, "free of NUL characters");
  return text;
}

std::string Field::absolute_path() const {
  auto path = text();
  expect(path.starts_with('/'), "an absolute path");
  return path;
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  expect(*this && value_->is_number_integer() &&
             value_->get<double>() >= static_cast<double>(least) &&
             value_->get<double>() <= static_cast<double>(most),
         fmt::format("a whole number from {} to {}", least, most));
  return value_->get<std::int64_t>();
}

bool Field::flag() const {
  expect(*this && value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

void Field::expect(bool holds, std::string_view kind) const {
  if (!holds) refuse(fmt::format("{}must be {}", *this ? "" : "is missing; it ", kind));
}

void Field::refuse(std::string_view problem) const {
  throw Error{fmt::format("in {}, {} {}", document_->source,
                          name_.empty() ? "the top level" : quote(name_), problem)};
}

Field Field::from_yaml(const std::string& text, const std::string& source) {
  try {
    return {Expansion{}.of(YAML::Load(text)), source};
  } catch (const YAML::Exception& error) {
    throw Error{fmt::format("{} cannot be read as YAML at line {}: {}", printable(source),
                            error.mark.line + 1, printable(error.msg))};
  }
}

}  // namespace heddle::plugins
