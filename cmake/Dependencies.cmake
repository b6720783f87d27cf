# Installed beside the package file, so that a consumer finds the same libraries.
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CapnProto CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Protobuf REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)

function(heddle_import_library target name)
  if(NOT TARGET ${target})
    find_library(${name}_LIBRARY ${name} REQUIRED)
    add_library(${target} UNKNOWN IMPORTED)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY})
  endif()
endfunction()

# Debian ships no package file for these.
heddle_import_library(CAF::core caf_core)
heddle_import_library(nghttp2::nghttp2 nghttp2)
# This one's would also ask for an HTTP server and a client, which only its other parts use.
heddle_import_library(prometheus-cpp::core prometheus-cpp-core)
