set(CAPNPC_IMPORT_DIRS ${PROJECT_SOURCE_DIR}/protocol)
heddle_library(exec
  SOURCES account.cpp bitstream_copier.cpp cgroup_delegation.cpp cgroup_files.cpp cgroup_mounts.cpp
          cgroups.cpp command.cpp conduit.cpp device_filter.cpp family.cpp gauge.cpp keeper.cpp
          keeper_launcher.cpp keeper_protocol.cpp leases.cpp log_pruning.cpp logs.cpp processes.cpp
          scribe.cpp shepherd.cpp shepherd_pool.cpp spawn.cpp switchboard.cpp system.cpp
          task_cgroup.cpp tenure.cpp usher.cpp
          environment.cpp script_guard.cpp
  SCHEMA keeper.capnp
  USES heddle_devices heddle_net)
