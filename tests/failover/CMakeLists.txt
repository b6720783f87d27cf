foreach(part earlier failover operation)
  add_test(NAME "etcd: ${part}"
    COMMAND ${HEDDLE_SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${part}_test.py -v)
  set_tests_properties("etcd: ${part}" PROPERTIES
    ENVIRONMENT "HEDDLE=$<TARGET_FILE:heddle_program>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/web"
    SKIP_REGULAR_EXPRESSION "OK \\(skipped" TIMEOUT 600)
endforeach()
