heddle_library(client USES heddle_net)
heddle_public_headers(heddle_client ${PROJECT_SOURCE_DIR}/runtime/include)
