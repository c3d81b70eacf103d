#include "cli/command.h"

const rm_command *const rm_cell_commands[] = {NULL};
