# The libraries that only the readers and writers of file formats need.
