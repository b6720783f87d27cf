foreach(folder IN ITEMS base config config/spark manager/store manager/election manager agent/keeper
    agent client client/forms gateways/http gateways/yarn embed sim daemon cli)
  add_subdirectory(${folder})
endforeach()

add_executable(heddle_program main.cpp)
heddle_compile_options(heddle_program)
# A template's code lies with the first library that uses it, so those that every daemon runs lead.
target_link_libraries(heddle_program PRIVATE
  heddle_protocol heddle_net heddle_exec heddle_loop heddle_agent heddle_daemon heddle_cli)

# Each option is tried by running a program, since glibc will not load what mold 1.10 packs.
include(CheckSourceRuns)
function(heddle_link_if_it_runs option)
  string(MAKE_C_IDENTIFIER "HEDDLE_RUNS_WITH${option}" runs)
  set(CMAKE_REQUIRED_LINK_OPTIONS -pie LINKER:--fatal-warnings,${option})
  set(CMAKE_REQUIRED_FLAGS -fPIE)
  if(NOT CMAKE_CROSSCOMPILING)
    check_source_runs(CXX "int main() {}" ${runs})
  endif()
  if(${runs})
    target_link_options(heddle_program PRIVATE LINKER:${option})
  endif()
endfunction()

# Less to map, in every daemon and for every command. The kernel maps the neighbours of each page that
# is touched, so code for start-up and for errors is kept apart from the rest, as GNU ld does unasked.
target_link_options(heddle_program PRIVATE LINKER:--gc-sections)
heddle_link_if_it_runs(-z,keep-text-section-prefix)
heddle_link_if_it_runs(-z,pack-relative-relocs)
set_target_properties(heddle_program PROPERTIES
  OUTPUT_NAME heddle RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS heddle_program)
