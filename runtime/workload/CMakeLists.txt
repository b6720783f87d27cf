# Apart from the rest, since the fuzzer has no use for actors.
heddle_library(workload_formats
  SOURCES formats/openb.cpp formats/read.cpp formats/rows.cpp formats/swf.cpp formats/swim.cpp
  USES heddle_protocol)

heddle_library(workload
  SOURCES agents.cpp chance.cpp pulse.cpp routing.cpp simulate.cpp tally.cpp timeline.cpp
          report/html.cpp report/json.cpp report/placements.cpp report/plot.cpp report/summary.cpp
  USES heddle_manager heddle_workload_formats nlohmann_json::nlohmann_json)
