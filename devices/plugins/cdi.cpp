#include "devices/plugins/cdi.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "devices/plugins/field.hpp"
#include "heddle/error.hpp"
#include "protocol/model/amounts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {
namespace {

namespace fs = std::filesystem;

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

constexpr const char* own_devices = "HEDDLE_CDI_DEVICES";

/// What one name in a spec stands for.
struct Entry {
  fs::path file;
  std::shared_ptr<const CdiEdits> common;
  CdiEdits own;
  std::set<std::string> host_nodes{};
};

using Catalogue = std::map<std::string, Entry>;

bool is_spec(const fs::path& file) {
  const auto extension = to_lower(file.extension().string());
  return !file.filename().string().starts_with('.') &&
         (extension == ".json" || extension == ".yaml" || extension == ".yml");
}

void add_spec(Catalogue& catalogue, const fs::path& file, CdiSpec spec) {
  const auto common = std::make_shared<const CdiEdits>(std::move(spec.common));
  for (auto& [name, edits] : spec.devices) {
    auto& entry = catalogue[name];
    if (entry.file.parent_path() == file.parent_path()) {
      throw Error{fmt::format("the CDI device {} is in {} and again in {}; remove one", quote(name),
                              printable(entry.file.string()), printable(file.string()))};
    }
    entry = {file, common, std::move(edits)};
    for (const auto& node : entry.own.device_nodes) entry.host_nodes.insert(node.host_path);
  }
}

Catalogue read_catalogue(const Machine& machine, const std::string& cdi_kind) {
  Catalogue catalogue;
  std::set<std::string> kinds;
  for (const char* folder : {"/etc/cdi", "/var/run/cdi"}) {  // The later wins.
    for (const auto& file : entries(machine.locate(folder))) {
      if (!is_spec(file)) continue;
      auto spec = read_cdi_spec(file, cdi_kind);
      kinds.insert(quote(spec.kind));
      add_spec(catalogue, file, std::move(spec));
      if (catalogue.size() > limits::devices_per_node) {
        throw Error{fmt::format("with {}, there are more than {} devices of the kind {}",
                                printable(file.string()), limits::devices_per_node,
                                quote(cdi_kind))};
      }
    }
  }
  if (catalogue.empty()) {
    const std::vector<std::string> others{kinds.begin(), kinds.end()};
    throw Error{fmt::format("no spec in /etc/cdi or /var/run/cdi has the kind {}; add one{}",
                            quote(cdi_kind),
                            others.empty() ? "" : ", or use " + enumerate(others, "or"))};
  }
  return catalogue;
}

/// Specs give one device several names (an index, a UUID) and several devices one ("all").
/// Offering each would hand a device out twice, so only the narrowest stay, by their longest name.
void drop_aliases(Catalogue& catalogue) {
  if (catalogue.size() > 1) catalogue.erase("all");
  const auto yields_to = [](const auto& one, const auto& other) {
    const auto& ours = one.second.host_nodes;
    const auto& theirs = other.second.host_nodes;
    if (theirs.empty() || !std::ranges::includes(ours, theirs)) return false;
    return std::tuple{ours.size(), other.first.size(), one.first} >
           std::tuple{theirs.size(), one.first.size(), other.first};
  };
  std::vector<std::string> aliases;
  for (const auto& one : catalogue) {
    if (std::ranges::any_of(catalogue, [&](const auto& other) { return yields_to(one, other); })) {
      aliases.push_back(one.first);
    }
  }
  for (const auto& alias : aliases) catalogue.erase(alias);
}

class CdiPlugin final : public DevicePlugin {
 public:
  CdiPlugin(Machine machine, std::string cdi_kind)
      : machine_{std::move(machine)}, kind_{std::move(cdi_kind)} {}

  Registration describe() override {
    const auto cdi_class = kind_.substr(kind_.find('/') + 1);
    return {.name = "cdi=" + kind_,
            .type = cdi_class == kind::gpu || cdi_class == kind::fpga ? cdi_class
                                                                      : canonical_kind(kind_),
            .env_without_devices = {{own_devices, ""}}};
  }

  std::vector<Device> list() override {
    catalogue_ = read_catalogue(machine_, kind_);
    drop_aliases(catalogue_);
    std::map<std::string, int> users;
    for (const auto& [name, entry] : catalogue_) {
      for (const auto& node : entry.host_nodes) ++users[node];
    }
    std::vector<Device> devices;
    for (const auto& [name, entry] : catalogue_) {
      Device device{.id = fmt::format("{}={}", kind_, name), .model = kind_};
      for (const auto& node : entry.own.device_nodes) {
        if (users[node.host_path] > 1) continue;  // Not its own, so not denied to its siblings.
        (device.path.empty() ? device.path : device.other_paths.emplace_back()) = node.host_path;
      }
      machine_.complete(device);
      device.health = check(device);
      devices.push_back(std::move(device));
    }
    return devices;
  }

  RuntimeSpec allocate(const Device& device) override {
    const auto& entry = catalogue_.at(device.id.substr(kind_.size() + 1));
    RuntimeSpec spec{.env = {{own_devices, device.id}}};
    std::set<std::string> container_only;
    for (const auto* edits : {entry.common.get(), &entry.own}) {
      for (const auto& [name, value] : edits->env) spec.env[name] = value;
      std::ranges::copy(edits->device_nodes, std::back_inserter(spec.device_nodes));
      std::ranges::copy(edits->mounts, std::back_inserter(spec.mounts));
      for (const auto& [edit, count] : edits->container_only) container_only.insert(edit);
    }
    if (!container_only.empty()) {
      spec.runtime = fmt::format("OCI, for CDI {}", fmt::join(container_only, ", "));
    }
    return spec;
  }

  Health check(const Device& device) override { return machine_.check_nodes(device); }

 private:
  Machine machine_;
  std::string kind_;
  Catalogue catalogue_;  // Constant after `list`.
};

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

std::shared_ptr<DevicePlugin> cdi_plugin(const Machine& machine, const std::string& cdi_kind) {
  return std::make_shared<CdiPlugin>(machine, cdi_kind);
}

}  // namespace heddle::plugins
