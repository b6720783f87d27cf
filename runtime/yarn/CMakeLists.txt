# Hadoop's formats, with no actors and no sockets.
heddle_library(yarn_formats
  SOURCES container/archive.cpp container/container.cpp container/localiser.cpp container/parcel.cpp
          container/script.cpp formats/connection.cpp formats/credentials.cpp formats/digest.cpp
          formats/ids.cpp formats/launch_context.cpp formats/resources.cpp formats/tokens.cpp
  USES heddle_config heddle_yarn_messages OpenSSL::Crypto ${CMAKE_DL_LIBS})
# Like archive.cpp, it has a `library()` for HEDDLE_LATE.
set_source_files_properties(formats/digest.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

heddle_library(yarn
  SOURCES client_config.cpp peer.cpp server.cpp manager/ask_book.cpp manager/backstage.cpp
          manager/client_service.cpp manager/cluster_reports.cpp manager/cluster_view.cpp
          manager/gateway.cpp manager/job_reports.cpp manager/master_service.cpp manager/policy.cpp
          manager/submission.cpp node/container_logs.cpp node/log_folder.cpp node/node_service.cpp
          node/scratch.cpp
  USES heddle_exec heddle_manager heddle_yarn_formats)
