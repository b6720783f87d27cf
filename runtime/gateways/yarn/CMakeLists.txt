# Hadoop's formats, with no actors and no sockets.
heddle_library(yarn_formats FOLDERS container formats
  USES heddle_config heddle_yarn_messages OpenSSL::Crypto ${CMAKE_DL_LIBS})
# Like archive.cpp, it has a `library()` for HEDDLE_LATE.
set_source_files_properties(formats/digest.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

heddle_library(yarn FOLDERS . manager node
  USES heddle_exec heddle_manager heddle_yarn_formats)
