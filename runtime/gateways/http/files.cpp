#include "runtime/gateways/http/files.hpp"

#include <algorithm>

#include <yaml-cpp/yaml.h>

#include "runtime/client/forms/json.hpp"
#include "runtime/gateways/http/submission.hpp"

namespace heddle::http {
namespace {

using json::Json;

std::string_view type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "application/yaml";
}

Json to_json(const YAML::Node& node) {
  if (node.IsNull()) return {};
  if (node.IsScalar()) {
    const bool is_quoted = node.Tag() == "!";
    return !is_quoted && Json::accept(node.Scalar()) ? Json::parse(node.Scalar())
                                                     : Json(node.Scalar());
  }
  auto value = node.IsMap() ? Json::object() : Json::array();
  for (const auto& item : node) {
    if (node.IsMap()) {
      value[item.first.Scalar()] = to_json(item.second);
    } else {
      value.push_back(to_json(item));
    }
  }
  return value;
}

Json schema_of(const JobOption& option) {
  const Json text{{"type", "string"}};
  const Json number{{"type", "number"}};
  const Json scalar{{"oneOf", Json::array({text, number})}};
  if (option.value.empty()) return {{"type", "boolean"}};
  if (option.shape == JobOption::Shape::list) return {{"type", "array"}, {"items", scalar}};
  if (option.shape == JobOption::Shape::pairs)
    return {{"type", "object"}, {"additionalProperties", scalar}};
  return option.value == "N" ? number : text;
}

/// A submission's keys come from the table of options, but for those that the API reads otherwise.
Json description() {
  auto whole = to_json(YAML::Load(file_named("openapi.yaml")->body));
  auto& keys = whole["components"]["schemas"]["Submission"]["properties"];
  for (const auto& option : job_options()) {
    auto schema = schema_of(option);
    schema["description"] = option.help;
    keys.emplace(as_key(option.name), std::move(schema));
  }
  return whole;
}

}  // namespace

std::optional<Response> file_named(std::string_view name) {
  if (name == "openapi.json") {
    static const auto text = json::line(description());
    return Response{.body = text};
  }
  const auto file = std::ranges::find(built_in_files(), name, &BuiltInFile::name);
  if (file == built_in_files().end()) return std::nullopt;
  return Response{.type = type_of(name), .body = std::string{file->bytes}};
}

}  // namespace heddle::http
