heddle_library(agent
  SOURCES adviser.cpp agent.cpp allotment.cpp attached_jobs.cpp channel_server.cpp device_bay.cpp
          inventory.cpp outfit.cpp output_server.cpp ports.cpp runs.cpp uplink.cpp
  USES heddle_actors heddle_loop)
