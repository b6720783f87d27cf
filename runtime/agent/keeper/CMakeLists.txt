set(CAPNPC_IMPORT_DIRS ${PROJECT_SOURCE_DIR}/protocol/wire)
heddle_library(exec FOLDERS . cgroups logs
  SCHEMA keeper.capnp
  USES heddle_devices heddle_net)
