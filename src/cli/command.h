/* Commands and their options. The same tables feed parsing, help and hints at misspellings. */
#ifndef RM_CLI_COMMAND_H
#define RM_CLI_COMMAND_H

#include "host/hosting.h"
#include "jobs/jobs.h"

/* A list of options ends with a zeroed one. */
typedef struct rm_option {
    const char *name;
    const char *value; /* what help shows for it; NULL for a switch */
    const char *help;  /* NULL keeps it out of help */
    bool repeats;
} rm_option;

#define RM_OPTION_LISTS 11
#define RM_ANY_NUMBER SIZE_MAX

typedef struct rm_call rm_call;

typedef struct rm_command {
    const char *name;
    const char *arguments; /* as help shows them */
    const char *summary;
    const char *details;  /* may be NULL */
    const char *examples; /* lines, without the program's name */
    size_t fewest_arguments, most_arguments;
    const rm_option *options[RM_OPTION_LISTS]; /* beside those that every command has */
    rowmill_status (*run)(rm_call *call, rowmill_error *err);
    bool is_job; /* so its runs are recorded, for job-history */
} rm_command;

typedef struct rm_given {
    const rm_option *option;
    const char *value;
} rm_given;

struct rm_call {
    rm_arena arena;
    const rm_command *command;
    rm_texts words; /* all, from the name of the program on */
    rm_texts arguments;
    rm_given *given;
    size_t given_count;
    rm_runtime runtime;
    rm_table table; /* rm_call_table opens it */
    double started;
    bool is_on_terminal; /* its standard output */
    bool job_failed;
    uint64_t commit; /* that it made */

    /* Of a call from a program, as in a rowmill_command. Only such a call has a sink, which gets
     * the rows that would be printed; nothing else is. */
    rm_arrow_sink *sink;
    struct ArrowArrayStream *stream;
    bool stream_is_resident;
    rm_handed_parts handed;
    rowmill_bytes detail; /* that an executor gave of its failure */
};

/* Each list ends with NULL. */
extern const rm_command *const rm_write_commands[], *const rm_job_commands[];
extern const rm_command *const rm_read_commands[], *const rm_cell_commands[];
extern const rm_command *const rm_table_commands[], *const rm_history_commands[];
extern const rm_command *const rm_window_commands[], *const rm_run_commands[];
extern const rm_command *const rm_triples_commands[];
int rm_main(int argc, char **argv);
/* In the order that help lists them; NULL past the last. */
const rm_command *rm_command_at(size_t index);

extern const rm_option rm_common_options[], rm_job_options[], rm_engine_options[], rm_input_flags[],
    rm_output_flags[], rm_chart_flag[], rm_view_flags[], rm_range_flags[];

/* Leaves `call->command` NULL if none was named. ROWMILL_INVALID: the call is wrong. */
rowmill_status rm_call_parse(rm_call *call, int argc, char **argv, rowmill_error *err);
rowmill_status rm_find_command(const char *name, const rm_command **out, rowmill_error *err);
bool rm_has_option(const rm_command *command, const char *name);
/* Without a command, the overview. */
void rm_put_help(rm_buffer *out, const rm_command *command);
void rm_put_manual(rm_buffer *out);
/* For zsh, or else for bash. */
void rm_put_completion(rm_buffer *out, bool for_zsh);

/* An option's value, or NULL. A switch that is on has "true". */
const char *rm_flag(const rm_call *call, const char *name);
bool rm_switch(const rm_call *call, const char *name);
rowmill_status rm_flag_required(const rm_call *call, const char *name, const char **value,
                                rowmill_error *err);
/* All values of an option that repeats. With `split`, each is a list with commas, in which an item
 * may be in double quotes. */
rowmill_status rm_flag_list(rm_call *call, const char *name, bool split, rm_texts *out,
                            rowmill_error *err);
/* Leaves *value alone if the option was not given. With `all` not 0, the word "all" gives that. */
rowmill_status rm_flag_number(const rm_call *call, const char *name, int64_t least, int64_t most,
                              int64_t all, int64_t *value, rowmill_error *err);

/* These read the shared lists of options. */
rowmill_status rm_read_runtime(rm_call *call, rowmill_error *err);
rowmill_status rm_read_input(rm_call *call, rm_input_options *out, rowmill_error *err);
rowmill_status rm_read_output(const rm_call *call, rm_output_options *out, rowmill_error *err);
/* The same with `path`, which may be NULL, in the place of --output. */
rowmill_status rm_read_output_to(const rm_call *call, const char *path, rm_output_options *out,
                                 rowmill_error *err);
rowmill_status rm_read_view(rm_call *call, rm_view *out, rowmill_error *err);
/* ROWMILL_INVALID if any of the options was given; `reason` completes "--flag is ...". */
rowmill_status rm_refuse_options(const rm_call *call, const rm_option *options, const char *reason,
                                 rowmill_error *err);

/* Opens `call->table`. With `whole`, a name that goes on to columns is refused. */
rowmill_status rm_call_table(rm_call *call, const char *name, bool whole, rowmill_error *err);
/* Whether these arguments are a table, which it then opens, and not paths. */
rowmill_status rm_names_table(rm_call *call, const rm_texts *names, bool *is_table,
                              rowmill_error *err);
/* Prints rows that are all at hand, as the output options say. */
rowmill_status rm_print_rows(rm_call *call, const rm_field *fields, const rm_batch *rows,
                             rowmill_error *err);
rowmill_status rm_print_rows_as(rm_call *call, const rm_output_options *options,
                                const rm_field *fields, const rm_batch *rows, rowmill_error *err);
rowmill_status rm_print_text(const rm_buffer *text, rowmill_error *err);
/* Says on standard error, unless --quiet, what a command did, and then how long it took. */
void rm_report(const rm_call *call, const char *format, ...) RM_PRINTF(2);

/* A count with commas between the thousands, and its noun: "1 row", "32,527 rows". */
typedef struct rm_amount {
    char text[64];
} rm_amount;

rm_amount rm_amount_of(int64_t count, const char *noun);

/* Connects the runtime's notes and progress to standard error, and interrupts to its cancelling. */
void rm_attach_terminal(rm_call *call);
rowmill_status rm_run_job_command(rm_call *call, rowmill_error *err);
/* Lists the counters that the job's parts added to, unless --quiet. */
void rm_report_own_counters(const rm_call *call);
void rm_report_input_notes(const rm_call *call);
void rm_count_traffic(rm_runtime *runtime, rm_traffic traffic);
rowmill_status rm_write_stats(rm_call *call, rowmill_error *err);

#endif
