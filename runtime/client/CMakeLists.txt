heddle_library(client
  SOURCES channel_end.cpp client.cpp connection.cpp finder.cpp follower.cpp inheritance.cpp
          log_files.cpp login.cpp script.cpp script_word.cpp socket_line.cpp
  USES heddle_net)
heddle_public_headers(heddle_client ${PROJECT_SOURCE_DIR}/runtime/include)
