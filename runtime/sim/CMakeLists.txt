heddle_library(simulation FOLDERS . cluster replay
  USES heddle_agent heddle_client heddle_config heddle_manager nlohmann_json::nlohmann_json)

# Apart from the rest, since the fuzzer has no use for actors.
heddle_library(workload_formats FOLDERS workload/formats USES heddle_protocol)

heddle_library(workload FOLDERS workload workload/report
  USES heddle_simulation heddle_workload_formats)
heddle_batch(cluster . cluster replay)
heddle_batch(workload workload workload/report)
