# Sets `result` to the libraries that a binary loads on first use: those that it names, but is not
# linked with. Reading them from the binary leaves no list to keep up to date.
function(libraries_of_first_use binary result)
  set(name "lib[-+.A-Za-z0-9_]+\\.so\\.[.0-9]*[0-9]")
  file(STRINGS ${binary} strings REGEX ${name})
  string(REGEX MATCHALL ${name} named "${strings}")
  execute_process(COMMAND objdump --private-headers ${binary} OUTPUT_VARIABLE headers
                          COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL ${name} linked "${headers}")
  list(REMOVE_ITEM named ${linked})
  list(REMOVE_DUPLICATES named)
  set(${result} ${named} PARENT_SCOPE)
endfunction()

# Sets `result` to the Debian package that installed a file, which may be given by a pattern.
function(debian_package_of file result)
  execute_process(COMMAND dpkg-query --search ${file} OUTPUT_VARIABLE owners
                          COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[^:,]+" package "${owners}")
  set(${result} ${package} PARENT_SCOPE)
endfunction()

# Sets `package` as above, and `notice` to the file with its licence.
function(debian_licence_of file package notice)
  debian_package_of(${file} owner)
  get_filename_component(path /usr/share/doc/${owner}/copyright REALPATH)
  set(${package} ${owner} PARENT_SCOPE)
  set(${notice} ${path} PARENT_SCOPE)
endfunction()
