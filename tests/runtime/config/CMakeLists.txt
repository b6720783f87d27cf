heddle_tests(config
  SOURCES limits_test.cpp preemption_test.cpp samples_test.cpp toml_test.cpp yarn_test.cpp
  USES heddle_config nlohmann_json::nlohmann_json)
