heddle_library(net
  SOURCES address.cpp certificate.cpp compass.cpp credentials.cpp dial.cpp folder_lock.cpp
          framing.cpp leader_search.cpp listener.cpp manager_link.cpp private_file.cpp secret.cpp shortcut.cpp socket.cpp stream.cpp
          stream_link.cpp tls.cpp
  USES heddle_protocol OpenSSL::SSL Threads::Threads tomlplusplus::tomlplusplus)

# It defines a macro for OpenSSL, which must come first.
set_source_files_properties(secret.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
