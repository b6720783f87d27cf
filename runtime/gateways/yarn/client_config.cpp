#include "runtime/gateways/yarn/client_config.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "heddle/error.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/text.hpp"
#include "runtime/base/net/address.hpp"
#include "runtime/base/posix/files.hpp"
#include "runtime/gateways/yarn/formats/resources.hpp"

namespace heddle::yarn {
namespace {

namespace fs = std::filesystem;
using Properties = std::vector<std::pair<std::string, std::string>>;

constexpr const char* signature = " Written by heddle yarn-conf. ";
constexpr auto read_by_all = fs::perms::owner_read | fs::perms::group_read | fs::perms::others_read;
constexpr auto entered_by_all =
    fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec;

std::string as_xml(const Properties& properties) {
  pugi::xml_document document;
  document.append_child(pugi::node_comment).set_value(signature);
  auto root = document.append_child("configuration");
  for (const auto& [name, value] : properties) {
    auto property = root.append_child("property");
    property.append_child("name").text() = name.c_str();
    property.append_child("value").text() = value.c_str();
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

/// Of several gateways only the leader's listens, and Hadoop's clients try one after the other.
Properties whereabouts_of(const std::vector<std::string>& gateways) {
  Properties properties;
  std::vector<std::string> ids;
  for (const auto& address : gateways) {
    const auto& id = ids.emplace_back(fmt::format("m{}", ids.size() + 1));
    const auto suffix = gateways.size() > 1 ? '.' + id : "";
    properties.insert(properties.end(),
                      {{"yarn.resourcemanager.hostname" + suffix, parse_address(address).host},
                       {"yarn.resourcemanager.address" + suffix, address},
                       {"yarn.resourcemanager.scheduler.address" + suffix, address}});
  }
  if (gateways.size() == 1) return properties;
  properties.insert(properties.end(),
                    {{"yarn.resourcemanager.ha.enabled", "true"},
                     {"yarn.resourcemanager.ha.rm-ids", fmt::to_string(fmt::join(ids, ","))},
                     {"yarn.client.failover-sleep-base-ms", "200"},
                     {"yarn.client.failover-sleep-max-ms", "1000"},
                     // Or they would wait for ever on a leader that hangs, and for minutes on a
                     // machine that is off.
                     {"ipc.client.rpc-timeout.ms", "10000"},
                     {"ipc.client.connect.timeout", "3000"}});
  return properties;
}

class Folder {
 public:
  explicit Folder(fs::path path) : path_{std::move(path)} {
    make(fs::absolute(path_));
    // Not one with other things in it, such as a home folder.
    const auto is_hadoops = [](const fs::path& file) { return file.extension() == ".xml"; };
    if (!is_open(path_) && std::ranges::all_of(fs::directory_iterator{path_}, is_hadoops))
      open_up(path_);
    for (auto folder = fs::canonical(path_); folder.has_relative_path();
         folder = folder.parent_path()) {
      if ((fs::status(folder).permissions() & entered_by_all) != entered_by_all)
        notes_.push_back(fmt::format("not every user can enter {}", printable(folder.native())));
    }
  }

  /// Whatever was there is kept under another name, unless it would be written again.
  void replace(const char* name, const Properties& properties) {
    const auto file = path_ / name;
    const auto text = as_xml(properties);
    if (fs::exists(file) && read_file(file, limits::config_file_bytes) != text) {
      auto old = fs::path{file} += ".old";
      for (int copy = 2; fs::exists(old); ++copy)
        old = fs::path{file} += fmt::format(".old{}", copy);
      fs::rename(file, old);
      notes_.push_back(
          fmt::format("the {} that was there is now {}", name, printable(old.native())));
    }
    write_private_file(file, text);
    fs::permissions(file, read_by_all, fs::perm_options::add);
  }

  void keep_or_write(const char* name, const Properties& properties) {
    const auto file = path_ / name;
    if (!fs::exists(fs::symlink_status(file))) return replace(name, properties);
    if (fs::exists(file) && (fs::status(file).permissions() & read_by_all) == read_by_all) return;
    notes_.push_back(fmt::format("{} is kept as it is, but not every user can read it",
                                 printable(file.native())));
  }

  std::vector<std::string> notes() && { return std::move(notes_); }

 private:
  static constexpr auto open_to_all = read_by_all | entered_by_all;
  static bool is_open(const fs::path& folder) {
    return (fs::status(folder).permissions() & open_to_all) == open_to_all;
  }
  static void open_up(const fs::path& folder) {
    fs::permissions(folder, open_to_all, fs::perm_options::add);
  }

  // Whatever the umask.
  static void make(const fs::path& folder) {
    if (!fs::exists(folder.parent_path())) make(folder.parent_path());
    if (fs::create_directory(folder)) open_up(folder);
  }

  fs::path path_;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<std::string> write_client_config(const fs::path& folder, const std::string& address,
                                             std::span<const NodeStatus> nodes) try {
  const auto types = fmt::format("{}", fmt::join(extra_types(nodes), ","));
  Folder files{folder};
  auto site = whereabouts_of(split_list(address));
  site.insert(site.end(), {{"yarn.resourcemanager.am.max-attempts", "2"},
                           // By default, a restart would stall clients for 30 seconds.
                           {"yarn.resourcemanager.connect.retry-interval.ms", "1000"},
                           {"yarn.client.nodemanager-connect.retry-interval-ms", "1000"},
                           {"yarn.resource-types", types}});
  files.replace("yarn-site.xml", site);
  // Clients read this one after the other, so one that is left over would win.
  files.replace("resource-types.xml", {{"yarn.resource-types", types}});
  files.keep_or_write("core-site.xml", {{"fs.defaultFS", "file:///"}});
  return std::move(files).notes();
} catch (const fs::filesystem_error& fault) {
  throw Error{fmt::format("cannot write {}: {}", printable(fault.path1().native()),
                          fault.code().message())};
}

}  // namespace heddle::yarn
