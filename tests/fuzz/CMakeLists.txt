add_library(heddle_fuzz STATIC
  config.cpp devices.cpp http.cpp jobs.cpp kernel.cpp libfuzzer_hooks.cpp messages.cpp target.cpp
  values.cpp workloads.cpp yarn.cpp)
heddle_compile_options(heddle_fuzz)
target_compile_options(heddle_fuzz PRIVATE -O0)
target_link_libraries(heddle_fuzz
  PUBLIC heddle_config heddle_plugins heddle_spark heddle_store heddle_test_frames
         heddle_workload_formats)

if(NOT HEDDLE_LIBFUZZER)
  target_link_libraries(heddle_fuzz PUBLIC heddle_cli)
  heddle_tests(fuzz SOURCES targets_test.cpp USES heddle_fuzz)
  return()
endif()

# Of the other libraries, only the decoders: the actors and sockets are slow to compile this way.
set(decoders
  cli/invocation.cpp cli/job_file.cpp forms/job_options.cpp forms/json.cpp forms/shards.cpp
  forms/values.cpp http/body.cpp http/message.cpp http/submission.cpp
  daemon/this_machine.cpp exec/cgroup_mounts.cpp exec/keeper_protocol.cpp manager/vetting.cpp
  net/address.cpp net/credentials.cpp net/framing.cpp net/private_file.cpp simulation/trace.cpp
  yarn/manager/ask_book.cpp yarn/manager/cluster_view.cpp yarn/manager/policy.cpp
  yarn/manager/submission.cpp)
list(TRANSFORM decoders PREPEND ${PROJECT_SOURCE_DIR}/runtime/)
list(APPEND decoders ${PROJECT_SOURCE_DIR}/actors/application/output_files.cpp)
set(CAPNPC_IMPORT_DIRS ${PROJECT_SOURCE_DIR}/protocol)
set(CAPNPC_SRC_PREFIX ${PROJECT_SOURCE_DIR}/runtime/exec)
capnp_generate_cpp(schema_source schema_header ${CAPNPC_SRC_PREFIX}/keeper.capnp)

add_executable(heddle-fuzz ${decoders} ${schema_source})
heddle_compile_options(heddle-fuzz)
target_include_directories(heddle-fuzz SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(heddle-fuzz PRIVATE heddle_fuzz CLI11::CLI11)
target_link_options(heddle-fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(heddle-fuzz PROPERTIES
  UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
