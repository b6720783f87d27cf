#pragma once

#include <string>

#include <dlfcn.h>

#include "heddle/error.hpp"

namespace heddle::yarn {

/// A library that is loaded when it is first needed. GNU SASL and libarchive bring some twenty
/// others with them, which would add half again to the start of every command.
class LateLibrary {
 public:
  LateLibrary(const char* file, const char* package) : handle_{::dlopen(file, RTLD_NOW)} {
    if (handle_ == nullptr) throw Error{std::string{::dlerror()} + "; install " + package};
  }

  template <class Function>
  Function* find(const char* name) const {
    auto* const symbol = ::dlsym(handle_, name);
    if (symbol == nullptr) throw Error{::dlerror()};
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  void* handle_;
};

}  // namespace heddle::yarn

/// The function that the library's header declares, out of the enclosing scope's `library()`.
#define HEDDLE_LATE(function) library().find<decltype(function)>(#function)
