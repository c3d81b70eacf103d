/* Where a call's jobs run: on this machine, or on Spark. */
#ifndef RM_CLI_ENGINE_H
#define RM_CLI_ENGINE_H

#include "cli/command.h"

/* Runs the call's command, on the engine that its options name. */
rowmill_status rm_run_call(rm_call *call, rowmill_error *err);
/* The program as an executor, with the arguments after RM_EXECUTOR_FLAG. The call is zeroed, but
 * for any parts that it is handed. */
int rm_executor_main(rm_call *call, int argc, char **argv);

#endif
