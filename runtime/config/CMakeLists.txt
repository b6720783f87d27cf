heddle_library(config USES heddle_protocol pugixml::pugixml tomlplusplus::tomlplusplus)
heddle_optimise_lightly(heddle_config)
