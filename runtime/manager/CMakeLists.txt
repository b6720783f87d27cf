heddle_library(manager ACTORS
  USES heddle_actors heddle_loop heddle_net heddle_store)
