# Hadoop's formats, with no actors and no sockets. Only a program that uses container/ loads libarchive,
# and only one that uses rpc/ loads GNU SASL.
heddle_library(yarn_formats FOLDERS container formats rpc
  USES heddle_config heddle_devices heddle_net heddle_yarn_messages LibArchive::LibArchive
       OpenSSL::Crypto PkgConfig::GSASL)

heddle_library(yarn FOLDERS . manager node
  USES heddle_exec heddle_manager heddle_yarn_formats)
heddle_optimise_lightly(heddle_yarn_formats)
heddle_batch(yarn . manager node)
heddle_optimise_lightly(heddle_yarn)
