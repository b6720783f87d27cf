heddle_library(cli
  SOURCES cluster_verbs.cpp command_line.cpp console.cpp daemon_verbs.cpp file_verbs.cpp
          interruption.cpp invocation.cpp job_file.cpp job_options.cpp job_verbs.cpp
          json_reports.cpp line_merger.cpp narrator.cpp node_options.cpp relay.cpp run_verb.cpp
          shards.cpp simulate_verb.cpp table.cpp text_reports.cpp token_verbs.cpp values.cpp
  USES heddle_daemon heddle_simulation heddle_spark heddle_workload CLI11::CLI11
       nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")
