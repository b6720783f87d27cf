set(CAPNPC_IMPORT_DIRS ${PROJECT_SOURCE_DIR}/protocol)
heddle_library(store
  SOURCES archive.cpp batch.cpp job_record.cpp journal.cpp order_book.cpp records.cpp
          sqlite_disk.cpp store.cpp
  SCHEMA store.capnp
  USES heddle_loop heddle_net SQLite::SQLite3)
