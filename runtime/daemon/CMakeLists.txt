heddle_library(daemon
  USES heddle_agent heddle_client heddle_config heddle_exec heddle_http heddle_plugins
       heddle_yarn spdlog::spdlog)

heddle_library(daemon_etcd FOLDERS etcd USES heddle_daemon heddle_etcd)
heddle_optimise_lightly(heddle_daemon_etcd)
heddle_optimise_lightly(heddle_daemon)
