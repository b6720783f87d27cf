# Debian's python3-selenium is for Debian's Python, which need not be the first on the path.
find_program(HEDDLE_SYSTEM_PYTHON python3 HINTS /usr/bin)

add_test(NAME web COMMAND ${HEDDLE_SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run.py)
set_tests_properties(web PROPERTIES
  ENVIRONMENT HEDDLE=$<TARGET_FILE:heddle_program>
  SKIP_REGULAR_EXPRESSION "SKIPPED: " TIMEOUT 300)
