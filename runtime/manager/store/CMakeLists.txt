set(CAPNPC_IMPORT_DIRS ${PROJECT_SOURCE_DIR}/protocol/wire)
heddle_library(store
  SCHEMA store.capnp
  USES heddle_loop heddle_net SQLite::SQLite3)
