heddle_library(simulation
  SOURCES cable.cpp invariants.cpp machine.cpp outside.cpp replay.cpp seat.cpp simulated_disk.cpp
          simulated_launcher.cpp simulated_line.cpp simulation.cpp test_cluster.cpp trace.cpp
          witness.cpp
  USES heddle_agent heddle_client heddle_config heddle_manager nlohmann_json::nlohmann_json)
