heddle_library(config USES heddle_protocol pugixml::pugixml tomlplusplus::tomlplusplus)
