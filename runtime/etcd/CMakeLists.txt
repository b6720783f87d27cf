heddle_library(etcd
  SOURCES campaign.cpp channel.cpp client.cpp election.cpp etcd_disk.cpp layout.cpp socket.cpp
          target.cpp term.cpp
  USES heddle_etcd_messages heddle_store nghttp2::nghttp2)
