#include "cli/command.h"

const rm_command *const rm_table_commands[] = {NULL};
