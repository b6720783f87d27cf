heddle_library(etcd USES heddle_etcd_messages heddle_store)
target_link_libraries(heddle_etcd PRIVATE PkgConfig::gRPC)
