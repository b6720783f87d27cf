heddle_library(net FOLDERS net posix
  USES heddle_protocol OpenSSL::SSL Threads::Threads tomlplusplus::tomlplusplus)
file(RELATIVE_PATH libexec ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/heddle)
target_compile_definitions(heddle_net PRIVATE HEDDLE_LIBEXEC_FROM_BIN="${libexec}")

heddle_library(loop FOLDERS loop ACTORS USES heddle_protocol CAF::core Threads::Threads)
