heddle_library(net FOLDERS net posix
  USES heddle_protocol OpenSSL::SSL Threads::Threads tomlplusplus::tomlplusplus)
# It defines a macro for OpenSSL, which must come first.
set_source_files_properties(net/secret.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

heddle_library(loop FOLDERS loop ACTORS USES heddle_protocol CAF::core Threads::Threads)
