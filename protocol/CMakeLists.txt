heddle_library(protocol
  SOURCES amounts.cpp assert.cpp codec.cpp container_command.cpp kinds.cpp names.cpp
          placeholders.cpp signals.cpp task_set.cpp text.cpp wire.cpp
  SCHEMA heddle.capnp
  USES Boost::headers CapnProto::capnp fmt::fmt)
heddle_public_headers(heddle_protocol ${CMAKE_CURRENT_SOURCE_DIR}/include)

# YARN's messages. They are small and few, so their code is not worth optimising.
heddle_library(yarn_messages
  SOURCES yarn/client.proto yarn/container.proto yarn/ipc.proto yarn/master.proto yarn/records.proto
  USES protobuf::libprotobuf-lite)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
get_target_property(schemas heddle_yarn_messages SOURCES)
list(TRANSFORM schemas REPLACE "(.+)\\.proto" "${generated}/protocol/\\1.pb.cc" OUTPUT_VARIABLE sources)
list(TRANSFORM sources REPLACE "cc$" "h" OUTPUT_VARIABLE headers)
list(TRANSFORM schemas PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${sources} ${headers} DEPENDS ${schemas}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} ${schemas})
target_sources(heddle_yarn_messages PRIVATE ${sources})
target_compile_options(heddle_yarn_messages PRIVATE -O0)
target_include_directories(heddle_yarn_messages SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
