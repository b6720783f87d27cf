heddle_library(manager
  SOURCES job_desk.cpp job_reasons.cpp lobby.cpp manager.cpp node_desk.cpp output_relay.cpp
          quotas.cpp rights.cpp session.cpp tokens.cpp vetting.cpp watchers.cpp
  USES heddle_actors heddle_loop heddle_net heddle_store)
