# Loading shared libraries would take a quarter of a `rowmill get`, so the command holds copies of
# those that have an archive. The shared library, and a sanitized command, load them as usual.
option(ROWMILL_STATIC "Link compressors, PCRE2 and libmd into the command" ON)

find_file(XXHASH_HEADER xxhash.h HINTS ${HEADERS_INCLUDE_DIRS} REQUIRED)
set(built_in ${XXHASH_HEADER})
if(ROWMILL_STATIC AND NOT ROWMILL_SANITIZE)
  foreach(name IN LISTS LIBRARIES_LIBRARIES ITEMS bz2 lzma)
    find_library(ARCHIVE_OF_${name} lib${name}.a HINTS ${LIBRARIES_LIBRARY_DIRS})
    if(ARCHIVE_OF_${name})
      target_link_libraries(rowmill PRIVATE ${ARCHIVE_OF_${name}})
      list(APPEND built_in ${ARCHIVE_OF_${name}})
    endif()
  endforeach()
  target_link_options(rowmill PRIVATE -Wl,--as-needed -Wl,--exclude-libs,ALL)
endif()

# Installs the licences of what is built in, where Debian's packages give them.
include(packaging/first_use.cmake)
function(install_licences folder)
  find_program(DPKG_QUERY dpkg-query)
  foreach(file IN LISTS built_in)
    if(DPKG_QUERY AND file MATCHES "^/usr/(include|lib)/")
      debian_licence_of(${file} package notice)
      install(FILES ${notice} DESTINATION ${folder} RENAME ${package}.txt OPTIONAL ${ARGN})
    endif()
  endforeach()
endfunction()
