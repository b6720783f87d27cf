heddle_library(plugins USES heddle_devices nlohmann_json::nlohmann_json pugixml::pugixml Threads::Threads yaml-cpp
       ${CMAKE_DL_LIBS})
heddle_optimise_lightly(heddle_plugins)
