file(GLOB files CONFIGURE_DEPENDS openapi.yaml page/*.css page/*.html page/*.js page/*.svg)
add_custom_command(OUTPUT built_in_files.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=built_in_files.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/BuildIn.cmake
  DEPENDS ${files} BuildIn.cmake VERBATIM)

heddle_library(http USES heddle_forms heddle_manager prometheus-cpp::core yaml-cpp)
target_sources(heddle_http PRIVATE built_in_files.cpp)
target_compile_definitions(heddle_http PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
