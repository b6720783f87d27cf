heddle_library(protocol FOLDERS model wire SCHEMA wire/heddle.capnp
  USES Boost::headers CapnProto::capnp fmt::fmt)
heddle_public_headers(heddle_protocol ${CMAKE_CURRENT_SOURCE_DIR}/include)

function(heddle_protobuf_library name)
  heddle_library(${name} USES protobuf::libprotobuf-lite)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  list(TRANSFORM ARGN REPLACE "(.+)\\.proto" "${generated}/protocol/\\1.pb.cc" OUTPUT_VARIABLE sources)
  list(TRANSFORM sources REPLACE "cc$" "h" OUTPUT_VARIABLE headers)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE schemas)
  file(MAKE_DIRECTORY ${generated})
  add_custom_command(OUTPUT ${sources} ${headers} DEPENDS ${schemas}
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} ${schemas})
  target_sources(heddle_${name} PRIVATE ${sources})
  set_target_properties(heddle_${name} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
  target_include_directories(heddle_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
endfunction()

heddle_protobuf_library(etcd_messages etcd/etcd.proto)
heddle_protobuf_library(yarn_messages
  yarn/client.proto yarn/container.proto yarn/ipc.proto yarn/master.proto yarn/records.proto)
# YARN's messages are small and few, so their code is not worth optimising.
target_compile_options(heddle_yarn_messages PRIVATE -O0)
