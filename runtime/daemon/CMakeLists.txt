heddle_library(daemon ACTORS
  USES heddle_agent heddle_client heddle_config heddle_etcd heddle_exec heddle_http heddle_plugins
       heddle_yarn spdlog::spdlog)
