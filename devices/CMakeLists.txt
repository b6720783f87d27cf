heddle_library(devices USES heddle_protocol)
heddle_public_headers(heddle_devices ${CMAKE_CURRENT_SOURCE_DIR}/include)

add_subdirectory(plugins)
