heddle_library(cli
  SOURCES amending_verbs.cpp attachment.cpp clock_text.cpp cluster_verbs.cpp command_line.cpp
          common_options.cpp completions_verb.cpp console.cpp daemon_verbs.cpp exec_verb.cpp
          feeder.cpp file_verbs.cpp help.cpp input_source.cpp interruption.cpp invocation.cpp
          job_file.cpp job_verbs.cpp line_merger.cpp log_file_printer.cpp logs_verb.cpp
          manual_verb.cpp narrator.cpp node_options.cpp palette.cpp progress_bar.cpp relay.cpp
          run_verb.cpp simulate_verb.cpp store_verbs.cpp submission.cpp table.cpp task_tables.cpp
          terminal.cpp text_reports.cpp token_verbs.cpp usage_reports.cpp usage_verb.cpp
          verb_table.cpp wait_verb.cpp completions/bash.cpp completions/fish.cpp
          completions/grammar.cpp completions/zsh.cpp
  USES heddle_daemon heddle_forms heddle_simulation heddle_spark heddle_workload CLI11::CLI11
       nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_compile_definitions(heddle_cli PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
