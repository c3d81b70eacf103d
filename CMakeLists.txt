cmake_minimum_required(VERSION 3.22)
project(rowmill VERSION 0.1.0 LANGUAGES C CXX)

option(ROWMILL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(ROWMILL_TESTS "Build the tests" OFF)
option(ROWMILL_FUZZ "Build the fuzz targets, which needs Clang" OFF)
option(ROWMILL_BENCHMARKS "Build the programs of the benchmarks" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O3 -g1")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# Fused multiply-adds would make results depend on the processor.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Werror -ffp-contract=off -fno-math-errno
                    -fno-trapping-math $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)
if(ROWMILL_SANITIZE)
  add_compile_options(-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
else()
  # Loading the shared C++ library would take longer than a whole `rowmill get`.
  add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections)
endif()
if(ROWMILL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET liblz4 libzstd libxxhash libpcre2-8 libisal
                  libmd)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")
add_library(rowmill_core STATIC ${library_sources})
target_include_directories(rowmill_core PUBLIC include src)
target_link_libraries(rowmill_core PUBLIC PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})
include(cmake/formats.cmake)

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(rowmill ${command_sources})
target_link_libraries(rowmill PRIVATE rowmill_core)
install(TARGETS rowmill)

# The public API, for programs and bindings.
file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
if(api_sources)
  add_library(rowmill_shared SHARED ${api_sources})
  set_target_properties(rowmill_shared PROPERTIES OUTPUT_NAME rowmill SOVERSION 0)
  target_include_directories(rowmill_shared PUBLIC include)
  target_link_libraries(rowmill_shared PRIVATE rowmill_core)
  target_link_options(rowmill_shared PRIVATE -Wl,--exclude-libs,ALL)
  install(TARGETS rowmill_shared)
endif()
install(DIRECTORY include/rowmill TYPE INCLUDE)

file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c)
foreach(source IN LISTS example_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                                                   RUNTIME_OUTPUT_DIRECTORY examples)
  target_link_libraries(example_${name} PRIVATE rowmill_shared)
endforeach()

if(ROWMILL_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(ROWMILL_TESTS)
  add_subdirectory(tests)
endif()
if(ROWMILL_TESTS OR ROWMILL_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
