heddle_library(net
  SOURCES address.cpp certificate.cpp credentials.cpp dial.cpp folder_lock.cpp framing.cpp
          listener.cpp private_file.cpp secret.cpp shortcut.cpp socket.cpp stream.cpp
          stream_link.cpp tls.cpp
  USES heddle_protocol OpenSSL::SSL Threads::Threads tomlplusplus::tomlplusplus)
