function(heddle_compile_options target)
  # Most of a file's time goes on the same headers and templates, so files are compiled in batches.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  # -ffp-contract=off: a fused multiply-add changes the last bit, and with it YARN's decisions.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers -Wimplicit-fallthrough -ffp-contract=off)
  # GCC spends a tenth of its time collecting garbage, unless it may first use a gigabyte.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576>)
endfunction()

# heddle_precompile(NAME HEADERS ... USES ... OPTIONS ...) makes the target heddle_NAME_headers. Those
# that reuse its precompiled header must have the same options.
function(heddle_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;USES;OPTIONS")
  set(target heddle_${name}_headers)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  heddle_compile_options(${target})
  target_compile_options(${target} PRIVATE ${arg_OPTIONS})
  target_link_libraries(${target} PRIVATE fmt::fmt Boost::headers ${arg_USES})
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <chrono> <cmath> <deque>
    <filesystem> <fstream> <functional> <map> <memory> <optional> <ranges> <set> <span> <string>
    <thread> <unordered_map> <variant> <vector> <fmt/format.h> ${arg_HEADERS})
endfunction()

set(library_options -fPIC -fno-semantic-interposition -ffunction-sections)
heddle_precompile(standard OPTIONS ${library_options})
heddle_precompile(caf OPTIONS ${library_options}
  HEADERS <caf/actor_system.hpp> <caf/event_based_actor.hpp> <caf/send.hpp>)

# A batch is at most 20 sources of one folder, so that a new file disturbs no other folder's.
function(heddle_add_folder target folder only except)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
  list(FILTER sources INCLUDE REGEX "${only}")
  if(except)
    list(FILTER sources EXCLUDE REGEX "${except}")
  endif()
  target_sources(${target} PRIVATE ${sources})
  set(index 0)
  foreach(source IN LISTS sources)
    math(EXPR batch "${index} / 20")
    math(EXPR index "${index} + 1")
    string(REGEX REPLACE "[./]+" "" group "${folder}${batch}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# All that `cmake --install` copies.
add_custom_target(heddle_installed)
add_dependencies(heddle_installed heddle_program)

# heddle_library(NAME [FOLDERS ...] [ONLY|EXCEPT regex] [ACTORS] [SCHEMA file.capnp] [USES ...]) makes
# the target heddle_NAME from the sources in those folders, by default the present one. ACTORS says
# that they include CAF's headers.
function(heddle_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ACTORS" "SCHEMA;ONLY;EXCEPT" "FOLDERS;USES")
  set(target heddle_${name})
  add_library(${target} STATIC)
  if(NOT arg_FOLDERS)
    set(arg_FOLDERS .)
  endif()
  foreach(folder IN LISTS arg_FOLDERS)
    heddle_add_folder(${target} ${folder} "${arg_ONLY}" "${arg_EXCEPT}")
  endforeach()
  heddle_compile_options(${target})
  target_link_libraries(${target} PUBLIC ${arg_USES})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  if(arg_SCHEMA)
    cmake_path(ABSOLUTE_PATH arg_SCHEMA)
    cmake_path(GET arg_SCHEMA PARENT_PATH CAPNPC_SRC_PREFIX)
    capnp_generate_cpp(schema_source schema_header ${arg_SCHEMA})
    target_sources(${target} PRIVATE ${schema_source})
    set_source_files_properties(${schema_source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME private_${name} UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE ${library_options})
  if(arg_ACTORS)
    target_precompile_headers(${target} REUSE_FROM heddle_caf_headers)
  else()
    target_precompile_headers(${target} REUSE_FROM heddle_standard_headers)
  endif()
  install(TARGETS ${target} EXPORT heddle ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/heddle)
  add_dependencies(heddle_installed ${target})
endfunction()

# The headers under a layer's include/ folder are the public API.
function(heddle_public_headers target folder)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  install(DIRECTORY ${folder}/heddle TYPE INCLUDE)
endfunction()

# heddle_batch(NAME FOLDER...) compiles small folders as one batch, which instantiates less.
function(heddle_batch name)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources ${ARGN})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
endfunction()

# For code that runs once for a command, a container or a device's check. It compiles in about
# three quarters of the time.
function(heddle_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
endfunction()
