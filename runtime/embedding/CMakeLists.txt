heddle_library(embedding
  SOURCES broker.cpp broker_actor.cpp holder.cpp scheduler.cpp station.cpp subscription.cpp
  USES heddle_agent heddle_client heddle_config heddle_manager)
