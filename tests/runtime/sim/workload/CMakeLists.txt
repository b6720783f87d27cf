heddle_tests(workload
  SOURCES formats_test.cpp simulate_test.cpp
  USES heddle_simulation heddle_workload)
