heddle_library(agent ACTORS
  USES heddle_actors heddle_loop)
