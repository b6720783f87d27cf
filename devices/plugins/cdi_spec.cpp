#include "devices/plugins/cdi_spec.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "devices/plugins/field.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

Mount read_device_node(const Field& node) {
  node.allow_only(
      {"path", "hostPath", "type", "major", "minor", "fileMode", "permissions", "uid", "gid"});
  const auto path = node["path"].absolute_path();
  const auto permissions = node["permissions"].text_or("");
  if (permissions != "none" && permissions.find_first_not_of("rwm") != std::string::npos) {
    node["permissions"].refuse("must be made of r, w and m");
  }
  return {
      .host_path = node["hostPath"].text_or("").empty() ? path : node["hostPath"].absolute_path(),
      .task_path = path,
      .read_only = !permissions.empty() && permissions.find('w') == std::string::npos};
}

Mount read_mount(const Field& mount) {
  mount.allow_only({"hostPath", "containerPath", "type", "options"});
  const auto is_read_only = [](const Field& option) { return option.text() == "ro"; };
  return {.host_path = mount["hostPath"].text(),
          .task_path = mount["containerPath"].absolute_path(),
          .read_only = std::ranges::any_of(mount["options"].items(), is_read_only)};
}

CdiEdits read_edits(const Field& field) {
  field.allow_only(
      {"env", "deviceNodes", "mounts", "hooks", "additionalGids", "intelRdt", "netDevices"});
  CdiEdits edits;
  for (const auto& item : field["env"].items()) {
    const auto setting = item.text();
    const auto equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) item.refuse("must be NAME=VALUE");
    edits.env.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  for (const auto& node : field["deviceNodes"].items()) {
    edits.device_nodes.push_back(read_device_node(node));
  }
  for (const auto& mount : field["mounts"].items()) edits.mounts.push_back(read_mount(mount));
  for (const char* key : {"hooks", "additionalGids", "netDevices"}) {
    if (const auto count = field[key].items().size(); count > 0) edits.container_only[key] = count;
  }
  if (field["intelRdt"]) edits.container_only["intelRdt"] = 1;
  return edits;
}

CdiDevice read_cdi_device(const Field& field) {
  field.allow_only({"name", "annotations", "containerEdits"});
  const auto name = field["name"].text();
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.' ||
           letter == ':';
  };
  if (name.empty() || name.size() > limits::name_bytes || !std::ranges::all_of(name, allowed)) {
    field["name"].refuse(
        fmt::format("must be 1 to {} letters, digits, or any of - _ . :", limits::name_bytes));
  }
  if (!field["containerEdits"]) field["containerEdits"].refuse("is missing; a device needs some");
  return {name, read_edits(field["containerEdits"])};
}

}  // namespace

CdiSpec read_cdi_spec(const std::filesystem::path& file, std::string_view wanted_kind) {
  const auto text = read_file(file, limits::tool_output_bytes);
  const auto root = to_lower(file.extension().string()) == ".json" ? Field::from_json(text, file)
                                                                   : Field::from_yaml(text, file);
  CdiSpec spec{.kind = root["kind"].text()};
  if (spec.kind != wanted_kind) return spec;

  root.allow_only({"cdiVersion", "kind", "annotations", "devices", "containerEdits"});
  spec.version = root["cdiVersion"].text();
  spec.common = read_edits(root["containerEdits"]);
  const auto devices = root["devices"].items();
  if (devices.empty() || devices.size() > limits::devices_per_node) {
    root["devices"].refuse(fmt::format("must list 1 to {} devices", limits::devices_per_node));
  }
  for (const auto& device : devices) spec.devices.push_back(read_cdi_device(device));
  return spec;
}

}  // namespace heddle::plugins
