heddle_library(daemon
  SOURCES accounts.cpp agent_service.cpp daemon.cpp elected_manager.cpp embedded.cpp
          login_socket.cpp manager_service.cpp standby.cpp state_folder.cpp stderr_log.cpp
          store_transfer.cpp this_machine.cpp web_gateway.cpp yarn_gateway.cpp
  USES heddle_agent heddle_client heddle_config heddle_etcd heddle_exec heddle_http heddle_plugins
       heddle_yarn spdlog::spdlog)
