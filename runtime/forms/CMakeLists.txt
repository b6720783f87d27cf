heddle_library(forms
  SOURCES job_options.cpp json.cpp json_reports.cpp places.cpp priority.cpp shard_hosts.cpp
          shard_titles.cpp shards.cpp usage.cpp values.cpp
  USES heddle_config heddle_spark nlohmann_json::nlohmann_json)
