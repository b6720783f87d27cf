function(heddle_compile_options target)
  # Most of a file's time goes on the same headers and templates, so files are compiled in batches.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  # -ffp-contract=off: a fused multiply-add changes the last bit, and with it YARN's decisions.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers -Wimplicit-fallthrough -ffp-contract=off)
endfunction()

# All that `cmake --install` copies.
add_custom_target(heddle_installed)
add_dependencies(heddle_installed heddle_program)

# heddle_library(NAME SOURCES ... [SCHEMA file.capnp] [USES ...]) makes the target heddle_NAME.
function(heddle_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SCHEMA" "SOURCES;USES")
  set(target heddle_${name})
  add_library(${target} STATIC ${arg_SOURCES})
  heddle_compile_options(${target})
  target_link_libraries(${target} PUBLIC ${arg_USES})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  if(arg_SCHEMA)
    capnp_generate_cpp(schema_source schema_header ${arg_SCHEMA})
    target_sources(${target} PRIVATE ${schema_source})
    set_source_files_properties(${schema_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME private_${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -ffunction-sections)
  install(TARGETS ${target} EXPORT heddle ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/heddle)
  add_dependencies(heddle_installed ${target})
endfunction()

# The headers under a layer's include/ folder are the public API.
function(heddle_public_headers target folder)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  install(DIRECTORY ${folder}/heddle TYPE INCLUDE)
endfunction()
