# Writes OUTPUT, a source that defines built_in_files() as the text files in FILES.
set(source [[
#include <array>
#include "runtime/gateways/http/files.hpp"
std::span<const heddle::http::BuiltInFile> heddle::http::built_in_files() {
  static constexpr auto files = std::to_array<BuiltInFile>({
]])
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND source "{\"${name}\", R\"built_in(${text})built_in\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}});\nreturn files;\n}\n")
