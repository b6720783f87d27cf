heddle_library(manager
  SOURCES attachments.cpp channel_desk.cpp context_checks.cpp herald.cpp job_amendments.cpp
          job_desk.cpp job_reasons.cpp lobby.cpp manager.cpp meter.cpp node_desk.cpp
          output_relay.cpp quotas.cpp rights.cpp session.cpp tethers.cpp tokens.cpp vetting.cpp
          watchers.cpp
  USES heddle_actors heddle_loop heddle_net heddle_store)
