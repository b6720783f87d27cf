heddle_tests(store
  SOURCES disk_test.cpp earlier_stores_test.cpp store_test.cpp
  USES heddle_simulation)
