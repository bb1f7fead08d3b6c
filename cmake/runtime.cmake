# A system's C++ runtime may be older than GCC 16's, so the tests and tools load a private copy.
set(runtime_directory ${PROJECT_BINARY_DIR}/lib/relievo)
file(MAKE_DIRECTORY ${runtime_directory})
foreach(name libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
                  OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CMAKE_STRIP} --strip-unneeded -o ${runtime_directory}/${name} ${path}
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/relievo)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
add_link_options(LINKER:--enable-new-dtags)  # So that LD_LIBRARY_PATH takes precedence.

# Lets `target` run on the system's C++ runtime, by linking only the newer functions statically. A
# Python process can have just one runtime, and NumPy has already loaded the system's.
add_library(relievo-runtime OBJECT ${CMAKE_CURRENT_LIST_DIR}/system_runtime.cc)
function(relievo_use_system_runtime target)
  file(GLOB runtimes /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libstdc++.so.6.*)
  list(SORT runtimes COMPARE NATURAL)
  list(POP_FRONT runtimes oldest_runtime)
  target_link_libraries(${target} PRIVATE relievo-runtime ${oldest_runtime})
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
  # This comes last, so that libgcc's arithmetic functions are static, but not its unwinder.
  set(CMAKE_CXX_STANDARD_LIBRARIES "-l:libstdc++.a -lgcc" PARENT_SCOPE)
endfunction()
