include_guard()

# Downloads a file from the Python Package Index, verifies its SHA-256, and extracts the paths that
# match PATTERNS into DESTINATION, unless that exists. ARCHIVE is a local copy, for an offline build.
# HINT says how to proceed without a network.
function(relievo_download_package)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "REQUIREMENT;SHA256;ARCHIVE;DESTINATION;HINT"
                        "PIP_FLAGS;PATTERNS")
  if(EXISTS ${arg_DESTINATION})
    return()
  endif()
  set(staging_directory ${arg_DESTINATION}.partial)
  file(REMOVE_RECURSE ${staging_directory})
  if(NOT arg_ARCHIVE)
    message(STATUS "Downloading ${arg_REQUIREMENT}")
    find_program(pip NAMES pip3 pip NO_CACHE REQUIRED)
    # pip checks the hash before it runs a source distribution's build backend for the metadata.
    file(WRITE ${staging_directory}/requirements.txt "${arg_REQUIREMENT} --hash=sha256:${arg_SHA256}\n")
    # In an isolated build of our own wheel, PYTHONPATH hides pip.
    execute_process(
      COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH --unset=PYTHONNOUSERSITE
              ${pip} download --quiet --no-deps ${arg_PIP_FLAGS} --dest ${staging_directory}/download
              --requirement ${staging_directory}/requirements.txt
      RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "Cannot download ${arg_REQUIREMENT}; ${arg_HINT}, as docs/install.md describes")
    endif()
    file(GLOB arg_ARCHIVE ${staging_directory}/download/*)
  endif()
  file(SHA256 ${arg_ARCHIVE} sha256)
  if(NOT sha256 STREQUAL arg_SHA256)
    message(FATAL_ERROR "${arg_ARCHIVE} is not the file of ${arg_REQUIREMENT} that docs/install.md "
                        "names: its SHA-256 is ${sha256}, not ${arg_SHA256}")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${arg_ARCHIVE} DESTINATION ${staging_directory}/files
       PATTERNS ${arg_PATTERNS})
  file(RENAME ${staging_directory}/files ${arg_DESTINATION})
  file(REMOVE_RECURSE ${staging_directory})
endfunction()
