# Builds Heddle from its git repository, as a part of this project:
#   cmake -S . -B build -DHEDDLE_URL=URL && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(greeter LANGUAGES CXX)

set(HEDDLE_URL "" CACHE STRING "Heddle's git repository")
set(HEDDLE_TAG main CACHE STRING "A branch, a tag or a commit of it")

include(FetchContent)
FetchContent_Declare(heddle GIT_REPOSITORY ${HEDDLE_URL} GIT_TAG ${HEDDLE_TAG})
FetchContent_MakeAvailable(heddle)

add_executable(greeter main.cpp)
target_link_libraries(greeter PRIVATE heddle::heddle)
