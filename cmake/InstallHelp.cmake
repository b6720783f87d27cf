# Run by `cmake --install`. The program writes its own manual page and completions, so they cannot
# differ from it.
function(install_output_of arguments file)
  cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(GET file PARENT_PATH folder)
  message(STATUS "Installing: $ENV{DESTDIR}${file}")
  file(MAKE_DIRECTORY "$ENV{DESTDIR}${folder}")
  execute_process(COMMAND "${program}" ${arguments} OUTPUT_FILE "$ENV{DESTDIR}${file}"
                  COMMAND_ERROR_IS_FATAL ANY)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${file}" PARENT_SCOPE)
endfunction()

install_output_of(manual "${manuals}/man1/heddle.1")
install_output_of("completions;bash" "${data}/bash-completion/completions/heddle")
install_output_of("completions;zsh" "${data}/zsh/site-functions/_heddle")
install_output_of("completions;fish" "${data}/fish/vendor_completions.d/heddle.fish")
