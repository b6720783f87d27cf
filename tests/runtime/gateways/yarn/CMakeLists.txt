heddle_tests(yarn
  SOURCES application_test.cpp ask_table_test.cpp client_test.cpp connection_test.cpp
          container_test.cpp gateway.cpp hadoop.cpp logs_test.cpp master_test.cpp
  USES heddle_test_cluster heddle_test_frames heddle_yarn)
