/* The jobs that are made of parts: produce, gather, pivot and mapreduce. */
#include "cli/job_request.h"

#include <inttypes.h>

static void report_regex(rm_call *call, const rm_user_job *job, const char *prefix, uint64_t commit)
{
    const int64_t unmatched = rm_counter(&call->runtime, "REGEX_NO_MATCH");

    rm_report(call, "%srote %s for %s as commit %" PRIu64 "%s%s", prefix,
              rm_setting_value(&job->hosting.settings, "kiji.regexproducer.output.column"),
              rm_amount_of(rm_counter(&call->runtime, "CELLS_WRITTEN"), "row").text, commit,
              unmatched ? "; the regex does not match the whole of " : "",
              unmatched ? rm_amount_of(unmatched, "value").text : "");
}

/* As after an incremental run over a table that has not changed. */
static bool is_idle(rm_runtime *runtime)
{
    return !rm_counter(runtime, "PRODUCER_ROWS_PROCESSED") && !rm_counter(runtime, "CELLS_CLEARED");
}

static void report(rm_call *call, const rm_job_request *request, uint64_t commit)
{
    const rm_user_job *job = &request->job;
    const rm_table *table = job->kind == ROWMILL_PRODUCER ? job->table : job->target;
    const bool as_kiji = rm_speaks_kiji(call);
    const char *path = job->pairs.file.path, *prefix = as_kiji ? "Job successful: w" : "W";
    const rm_amount written =
        rm_amount_of(rm_counter(&call->runtime, table ? "CELLS_WRITTEN" : "PAIRS_WRITTEN"),
                     table ? "cell" : "pair");

    if (!table && (path || as_kiji))
        rm_report(call, "%srote %s to %s", prefix, written.text, path ? path : "standard output");
    else if (table && job->stage)
        rm_report(call, "%srote %s to %s, for bulk-load", prefix, written.text, job->stage);
    else if (table && !commit)
        rm_report(call, "%srote nothing: %s needed no change", prefix, table->name);
    else if (job->kind == ROWMILL_PRODUCER && is_idle(&call->runtime))
        rm_report(call, "%srote nothing: no row of %s needed the producer", prefix, table->name);
    else if (table && request->is_regex)
        report_regex(call, job, prefix, commit);
    else if (table)
        rm_report(call, "%srote %s to %s as commit %" PRIu64, prefix, written.text, table->name,
                  commit);
}

static rowmill_status run_job(rm_call *call, rowmill_part_kind kind, rowmill_error *err)
{
    rm_job_request request = {.job.kind = kind};
    uint64_t commit = 0;
    rowmill_status status = rm_read_job_request(call, &request, err);

    /* The history names a job by `call->table`: that which it reads, or else writes. */
    if (!request.job.table) {
        rm_table_close(&call->table);
        call->table = (rm_table){0};
    }
    if (status == ROWMILL_OK && !request.job.table && request.job.target)
        status = rm_call_table(call, request.target.name, true, err);
    if (status == ROWMILL_OK)
        status = rm_run_user_job(&call->runtime, &request.job, &commit, err);
    if (status == ROWMILL_OK)
        report(call, &request, call->commit = commit);
    if (status == ROWMILL_OK && !request.is_regex)
        rm_report_own_counters(call);
    rm_table_close(&request.target);
    return status;
}

static rowmill_status run_produce(rm_call *call, rowmill_error *err)
{
    return run_job(call, ROWMILL_PRODUCER, err);
}

static rowmill_status run_gather(rm_call *call, rowmill_error *err)
{
    return run_job(call, ROWMILL_GATHERER, err);
}

static rowmill_status run_pivot(rm_call *call, rowmill_error *err)
{
    return run_job(call, ROWMILL_PIVOTER, err);
}

static rowmill_status run_mapreduce(rm_call *call, rowmill_error *err)
{
    return run_job(call, ROWMILL_MAPPER, err);
}

#define PARTS                                                                                   \
    "A PART is a .c or .so file, FILE:NAME, a stock part, or a name in a module under --lib.\n" \
    "-DKEY=VALUE gives the parts a setting."
#define PROTOCOL_OPTION                                                     \
    {                                                                       \
        "protocol", "jsonl|tab",                                            \
            "how commands read and write: JSON lines (default), or as in\n" \
            "Hadoop Streaming",                                             \
            false                                                           \
    }
#define TABLE_SPECS                                                                        \
    "Kiji's 'format=kiji table=TABLE', or to stage the work for bulk-load\n'format=hfile " \
    "table=TABLE file=DIR'"

static const rm_option source_options[] = {
    {"input", "SPEC", "instead of the argument: Kiji's 'format=kiji table=TABLE'", false},
    {"max-versions", "N|all", "versions of each cell to read (default: as the part asks)", false},
    {"num-threads", "N", NULL, false},
    {0},
};

static const rm_option pair_options[] = {
    {"combiner", "PART", "merges a key's values before they are sorted", false},
    {"reducer", "PART", "gets each key with its values, such as sum (default: none)", false},
    {"mapper-cmd", "COMMAND", "a shell command that turns records into pairs, instead of a part",
     false},
    {"combiner-cmd", "COMMAND", "a shell command that combines", false},
    {"reducer-cmd", "COMMAND", "a shell command that gets the pairs in key order", false},
    PROTOCOL_OPTION,
    {"by", "COLUMN,...", "for the stock part grouping: the columns of the key", false},
    {"columns", "COLUMN,...", "what that or --mapper-cmd gets (default: all)", false},
    {"from", "COLUMN,...", NULL, false},
    {"table", "TABLE", "where a table reducer writes", false},
    {"output", "FILE|SPEC",
     "write there instead of printing, in the format that its extension names;\nor Kiji's "
     "'format=text file=DIR nsplits=N', 'format=kiji table=TABLE'\nor 'format=hfile table=TABLE "
     "file=DIR'",
     false},
    {"format", "FORMAT",
     "table (default on a terminal), jsonl (default otherwise), csv, tsv,\nexcel, text (key, tab, "
     "value), parquet, avro, avrokv, seq or map",
     false},
    {"parts", "N", "make --output a new folder of this many part files", false},
    {0},
};

static const rm_command produce_command = {
    .name = "produce",
    .arguments = "TABLE --producer=PART",
    .summary = "Derive a column from each row's own cells, as one commit",
    .details = PARTS "\nA row that gets no output loses any that an earlier run gave it.",
    .examples =
        "produce users --producer=regex --from=info:email --to=derived:domain --regex='.*@(.*)'\n"
        "produce users --producer=examples/zodiac.c\n"
        "produce pages --producer-cmd='python3 language.py' --from=text --to=derived:language",
    .most_arguments = 1,
    .options = {(const rm_option[]){
                    {"producer", "PART", "your own, or regex or identity", false},
                    {"producer-cmd", "COMMAND", "a shell command that answers each row", false},
                    PROTOCOL_OPTION,
                    {"from", "COLUMN",
                     "for regex, identity and commands: the column or key component to read",
                     false},
                    {"columns", "COLUMN,...", NULL, false},
                    {"to", "COLUMN",
                     "for the same: the column to write; a table that import made gets it\nif it "
                     "is missing",
                     false},
                    {"regex", "PATTERN",
                     "in PCRE2's syntax; it must match the whole value, and its one group\nis "
                     "stored; start it with (?s) to let a dot match line ends",
                     false},
                    {"incremental", NULL,
                     "visit only the rows that changed since the last run (default for a\npure "
                     "producer)",
                     false},
                    {"full", NULL, "visit all rows", false},
                    {"timestamp", "MIN..MAX", "read only versions from MIN up to MAX", false},
                    {"output", "SPEC", TABLE_SPECS, false},
                    {0},
                },
                source_options, rm_range_flags, rm_hosting_flags, rm_job_options,
                rm_engine_options},
    .run = run_produce,
    .is_job = true,
};

static const rm_command gather_command = {
    .name = "gather",
    .arguments = "TABLE --gatherer=PART [--reducer=PART]",
    .summary = "Turn a table's rows into pairs of keys and values, and reduce them",
    .details = PARTS "\nReduced pairs come in key order, and others in the order of the rows.",
    .examples = "gather orders --gatherer=examples/count_by.c --reducer=sum -Dcolumn=shop\n"
                "gather users --gatherer=songs.c --reducer=songs.c --table=songs\n"
                "gather --gatherer=org.example.Plays --lib=modules --input='format=kiji "
                "table=users' --output='format=avrokv file=plays nsplits=2'",
    .most_arguments = 1,
    .options = {(const rm_option[]){{"gatherer", "PART", "emits pairs for each row", false}, {0}},
                pair_options, source_options, rm_range_flags, rm_view_flags, rm_hosting_flags,
                rm_job_options, rm_engine_options},
    .run = run_gather,
    .is_job = true,
};

static const rm_command pivot_command = {
    .name = "pivot",
    .arguments = "TABLE --pivoter=PART --table=TABLE",
    .summary = "Turn a table's rows into cells of any rows of a table, as one commit",
    .details = PARTS,
    .examples = "pivot users --pivoter=by_email.c --table=emails",
    .most_arguments = 1,
    .options = {(const rm_option[]){
                    {"pivoter", "PART", "writes cells for each row", false},
                    {"table", "TABLE", "where it writes, which may be the table that it reads",
                     false},
                    {"output", "SPEC", TABLE_SPECS, false},
                    {0},
                },
                source_options, rm_range_flags, rm_view_flags, rm_hosting_flags, rm_job_options,
                rm_engine_options},
    .run = run_pivot,
    .is_job = true,
};

static const rm_command mapreduce_command = {
    .name = "mapreduce",
    .arguments = "TABLE|FILE|DIR|-... --mapper=PART [--reducer=PART]",
    .summary = "Turn records of files, or rows, into pairs, and reduce them",
    .details = PARTS "\nA file whose name says nothing of its format is read by lines, as the "
                     "field \"line\".\n--input also takes Kiji's 'format=text file=PATH,...'.",
    .examples = "mapreduce books/ --mapper=examples/word_count.c --combiner=sum --reducer=sum\n"
                "mapreduce access.log --mapper-cmd=./map.py --reducer-cmd=./reduce.py "
                "--output=hits.csv",
    .most_arguments = RM_ANY_NUMBER,
    .options = {(const rm_option[]){{"mapper", "PART", "emits pairs for each record", false}, {0}},
                pair_options, source_options, rm_input_flags, rm_range_flags, rm_view_flags,
                rm_hosting_flags, rm_job_options, rm_engine_options},
    .run = run_mapreduce,
    .is_job = true,
};

const rm_command *const rm_job_commands[] = {&produce_command, &gather_command, &pivot_command,
                                             &mapreduce_command, NULL};
