add_library(heddle_test_threads STATIC thread_pool.cpp)
heddle_compile_options(heddle_test_threads)
target_link_libraries(heddle_test_threads PUBLIC heddle_test_support CAF::core)

heddle_tests(threads SOURCES threads_test.cpp USES heddle_test_threads heddle_agent heddle_config)
heddle_tests(actors SOURCES drivers_test.cpp messages_test.cpp
  USES heddle_actors heddle_config heddle_loop nlohmann_json::nlohmann_json)
