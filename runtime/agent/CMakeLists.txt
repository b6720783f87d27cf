heddle_library(agent USES heddle_actors heddle_loop)
