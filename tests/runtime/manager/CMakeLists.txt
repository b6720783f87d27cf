heddle_tests(manager SOURCES admission_test.cpp USES heddle_simulation)
