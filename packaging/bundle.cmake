# Runs while a self-contained wheel is installed. auditwheel then adds the libraries that the
# wheel's files are linked with, but it cannot see those that are loaded on first use.
include(${CMAKE_CURRENT_LIST_DIR}/first_use.cmake)
set(package ${CMAKE_INSTALL_PREFIX}/rowmill)

libraries_of_first_use(${COMMAND_FILE} names)
# These bring TLS, whose fixes and certificates should be the system's.
list(FILTER names EXCLUDE REGEX "curl|rasqal")
foreach(name IN LISTS names)
  execute_process(COMMAND ${COMPILER} -print-file-name=${name} OUTPUT_VARIABLE path
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  get_filename_component(path ${path} REALPATH)
  file(COPY_FILE ${path} ${package}/${name})
  list(APPEND libraries ${path})
endforeach()

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${COMMAND_FILE} LIBRARIES ${LIBRARY_FILE} ${libraries}
     RESOLVED_DEPENDENCIES_VAR linked
     PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|z|gcc_s|stdc\\+\\+)\\.so)")
foreach(path IN LISTS libraries linked)
  get_filename_component(name ${path} NAME)
  debian_licence_of(*/${name} owner notice)
  file(INSTALL ${notice} DESTINATION ${package}/licenses RENAME ${owner}.txt)
endforeach()
