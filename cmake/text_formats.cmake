# libxml2 is loaded on first use, so the build needs only its headers.
find_package(BZip2 REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(LibXml2 REQUIRED)
target_include_directories(rowmill_core SYSTEM PRIVATE ${LIBXML2_INCLUDE_DIRS})
target_link_libraries(rowmill_core PUBLIC BZip2::BZip2 LibLZMA::LibLZMA)
