heddle_library(daemon
  SOURCES accounts.cpp agent_service.cpp daemon.cpp embedded.cpp login_socket.cpp
          manager_service.cpp stderr_log.cpp this_machine.cpp web_gateway.cpp yarn_gateway.cpp
  USES heddle_agent heddle_client heddle_config heddle_exec heddle_http heddle_plugins
       heddle_yarn spdlog::spdlog)
