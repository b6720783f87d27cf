heddle_library(spark USES heddle_protocol nlohmann_json::nlohmann_json)
