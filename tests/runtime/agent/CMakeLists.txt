heddle_tests(agent SOURCES device_environment_test.cpp USES heddle_agent)
