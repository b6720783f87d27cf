heddle_library(cli
  SOURCES amending_verbs.cpp attachment.cpp cluster_verbs.cpp command_line.cpp console.cpp
          daemon_verbs.cpp exec_verb.cpp feeder.cpp file_verbs.cpp input_source.cpp interruption.cpp
          invocation.cpp job_file.cpp job_verbs.cpp line_merger.cpp
          logs_verb.cpp narrator.cpp node_options.cpp relay.cpp run_verb.cpp
          simulate_verb.cpp table.cpp task_tables.cpp terminal.cpp text_reports.cpp token_verbs.cpp
          usage_reports.cpp usage_verb.cpp
  USES heddle_daemon heddle_forms heddle_simulation heddle_spark heddle_workload CLI11::CLI11
       nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")
