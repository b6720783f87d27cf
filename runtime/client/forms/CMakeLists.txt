heddle_library(forms USES heddle_config heddle_spark nlohmann_json::nlohmann_json)
