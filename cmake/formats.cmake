# The libraries that only the readers and writers of file formats need.
include(cmake/text_formats.cmake OPTIONAL)
