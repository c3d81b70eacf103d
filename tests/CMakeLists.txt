pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# What every unit test is linked with. An archive, so that each takes only what it uses.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(rowmill_test_support STATIC ${support_sources} ${api_sources})
target_include_directories(rowmill_test_support PUBLIC .)
target_link_libraries(rowmill_test_support PUBLIC rowmill_core PkgConfig::CMOCKA)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE rowmill_test_support)
endforeach()
