heddle_library(etcd USES heddle_etcd_messages heddle_store nghttp2::nghttp2)
