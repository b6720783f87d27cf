heddle_library(cli FOLDERS . completions
  USES heddle_daemon heddle_forms heddle_simulation heddle_spark heddle_workload CLI11::CLI11
       nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
target_compile_definitions(heddle_cli PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
