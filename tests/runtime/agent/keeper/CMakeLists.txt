add_executable(test_keeper keeper_main.cpp)
heddle_compile_options(test_keeper)
target_link_libraries(test_keeper PRIVATE heddle_exec)

heddle_tests(exec
  SOURCES bitstreams_test.cpp cgroups_test.cpp fake_cgroups.cpp growth_test.cpp isolation_test.cpp
          keeper_test.cpp leases_test.cpp node.cpp privileges.cpp restart_test.cpp speed_test.cpp
          tasks_test.cpp users_test.cpp
  USES heddle_exec)
target_compile_definitions(exec_tests PRIVATE HEDDLE_TEST_KEEPER="$<TARGET_FILE:test_keeper>")
add_dependencies(exec_tests test_keeper)
