#pragma once

#include <string>
#include <type_traits>

#include <dlfcn.h>
#include <fmt/core.h>

#include "devices/plugins/nvml_api.hpp"
#include "heddle/error.hpp"
#include "protocol/model/text.hpp"

namespace heddle::plugins::nvml {

/// NVML, loaded and initialised. It is never unloaded, since threads of its own may outlive us.
class Library {
 public:
  explicit Library(const std::string& file) : handle_{::dlopen(file.c_str(), RTLD_NOW)} {
    if (!handle_) {
      throw Error{fmt::format(
          "cannot load NVML ({}); install NVIDIA's driver, or give --plugin nvidia=PATH",
          printable(::dlerror()))};
    }
    if (const auto code = call(init); code != success) {
      throw Error{fmt::format("cannot start NVML from {} ({}); see what nvidia-smi says",
                              printable(file), explain(code))};
    }
  }
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library() { call(shutdown); }

  template <class... Parameters>
  Code call(Function<Parameters...> function, std::type_identity_t<Parameters>... arguments) const {
    const auto entry = find<Code(Parameters...)>(function.symbol);
    return entry ? entry(arguments...) : function_not_found;
  }

  /// Throws `Error` unless the call succeeds.
  template <class... Parameters>
  void require(Function<Parameters...> function,
               std::type_identity_t<Parameters>... arguments) const {
    throw_unless_success(function.symbol, call(function, arguments...));
  }

  /// False if this GPU, this driver or this user lacks the feature. Throws for any other failure.
  template <class... Parameters>
  bool attempt(Function<Parameters...> function,
               std::type_identity_t<Parameters>... arguments) const {
    const auto code = call(function, arguments...);
    if (code == not_supported || code == function_not_found || code == no_permission) return false;
    throw_unless_success(function.symbol, code);
    return true;
  }

  void throw_unless_success(const char* symbol, Code code) const {
    if (code != success) throw Error{fmt::format("{} failed: {}", symbol, explain(code))};
  }

 private:
  template <class Signature>
  Signature* find(const char* symbol) const {
    return reinterpret_cast<Signature*>(::dlsym(handle_, symbol));
  }

  std::string explain(Code code) const {
    const auto words = find<const char*(Code)>("nvmlErrorString");
    return words ? printable(words(code)) : "it is not NVML";
  }

  void* handle_;
};

}  // namespace heddle::plugins::nvml
