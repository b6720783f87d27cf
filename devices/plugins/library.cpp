#include "devices/plugins/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins {

std::shared_ptr<DevicePlugin> library_plugin(const std::filesystem::path& library) {
  const auto refuse = [&](const std::string& why) {
    return Error{fmt::format("the plugin {} {}", quote(library.string()), why), Error::Kind::usage};
  };
  // Never closed, since a call that hangs may outlive everything else.
  void* const handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw refuse("cannot be loaded: " + printable(::dlerror()));

  using Make = decltype(&heddle_make_plugin_v1);
  const auto make = reinterpret_cast<Make>(::dlsym(handle, "heddle_make_plugin_v1"));
  if (make == nullptr) {
    throw refuse("does not define heddle_make_plugin_v1; see <heddle/device_plugin.hpp>");
  }
  std::shared_ptr<DevicePlugin> plugin{make()};
  if (!plugin) throw refuse("made no plugin in heddle_make_plugin_v1");
  return plugin;
}

}  // namespace heddle::plugins
