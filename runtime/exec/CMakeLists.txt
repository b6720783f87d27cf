set(CAPNPC_IMPORT_DIRS ${PROJECT_SOURCE_DIR}/protocol)
heddle_library(exec
  SOURCES account.cpp bitstream_copier.cpp cgroup_delegation.cpp cgroup_files.cpp cgroup_mounts.cpp
          cgroups.cpp checkpoint_signal.cpp command.cpp conduit.cpp device_filter.cpp
          environment.cpp family.cpp gauge.cpp keeper.cpp keeper_launcher.cpp keeper_protocol.cpp
          leases.cpp log_pruning.cpp log_survey.cpp log_trimming.cpp log_writer.cpp logs.cpp oom.cpp
          processes.cpp scribe.cpp script_guard.cpp shepherd.cpp shepherd_pool.cpp
          signal_handlers.cpp spawn.cpp
          switchboard.cpp system.cpp task_cgroup.cpp tenure.cpp usher.cpp
  SCHEMA keeper.capnp
  USES heddle_devices heddle_net)
