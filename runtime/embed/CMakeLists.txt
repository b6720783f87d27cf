heddle_library(embedding ACTORS
  USES heddle_agent heddle_client heddle_config heddle_manager)
