heddle_tests(protocol
  SOURCES amounts_test.cpp causes_test.cpp container_command_test.cpp host_names_test.cpp
          task_set_test.cpp text_test.cpp wire_test.cpp)
