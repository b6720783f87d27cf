heddle_library(protocol
  SOURCES amounts.cpp assert.cpp codec.cpp kinds.cpp names.cpp signals.cpp text.cpp wire.cpp
  SCHEMA heddle.capnp
  USES Boost::headers CapnProto::capnp fmt::fmt)
heddle_public_headers(heddle_protocol ${CMAKE_CURRENT_SOURCE_DIR}/include)
