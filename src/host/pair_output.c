#include "host/pair_output.h"

#include "formats/parquet.h"
#include "fs/new_folder.h"
#include "fs/remote.h"
#include "host/pair_columns.h"

#define PAIRS_AT_ONCE 2048
#define ATTEMPTS "_attempts"

typedef struct worker_state {
    rm_output *file; /* that its task writes to, */
    unsigned lane;   /* as this worker */
    rm_pair_scratch scratch;
} worker_state;

struct rm_pair_output {
    rm_arena arena;
    rm_runtime *runtime;
    rm_pair_target target;
    rm_pair_form form;
    rm_pair_columns columns;
    rm_output *single; /* unless there are part files */
    rm_new_folder folder;
    worker_state *workers;

    const rm_stage *stage;
    uint32_t attempt; /* whose own files this process writes; or 0 */
};

static rowmill_status open_file(const rm_pair_output *self, rm_runtime *runtime, const char *path,
                                rm_output **out, rowmill_error *err)
{
    const rm_pair_form *form = &self->form;
    rm_output_options options = self->target.file;

    options.path = path;
    options.key_width = 1;
    options.avro.schema = form->avro_schema;
    if (self->columns.width)
        return rm_output_open(runtime, &options, self->columns.fields, self->columns.width,
                              self->columns.width, out, err);
    options.arrow_types = form->arrow_types;
    return rm_output_open(runtime, &options, form->fields, form->width, form->width, out, err);
}

rowmill_status rm_pair_output_open(rm_runtime *runtime, const rm_pair_target *target,
                                   const rm_pair_type *key, const rm_pair_type *value,
                                   rm_pair_output **out, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_pair_output *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_pair_output){.arena = arena, .runtime = runtime, .target = *target};
    *out = self;
    if (target->file.format == RM_OUTPUT_KIJI)
        self->target.file.format = RM_OUTPUT_TEXT;
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    RM_TRY(rm_pair_form_of(self->target.file.format, key, value, &self->arena, &self->form, err));
    if (target->discards)
        return ROWMILL_OK;
    if (target->names[0])
        RM_TRY(rm_pair_columns_open(&self->form, target->names, runtime->threads, &self->arena,
                                    &self->columns, err));
    if (!target->parts)
        return open_file(self, runtime, target->file.path, &self->single, err);
    if (!target->file.path || target->parts > RM_PART_FILES_LIMIT || target->file.max_rows)
        return rm_fail(err, ROWMILL_INVALID,
                       "part files need a folder, are at most %d, and hold all of the pairs",
                       RM_PART_FILES_LIMIT);
    if (!rm_is_executor(runtime))
        RM_TRY(rm_new_folder_open(runtime->env, target->file.path, "the job's output", &self->arena,
                                  &self->folder, err));
    rm_agreement folder = rm_agree(runtime, "folder");
    self->folder.hidden = rm_wire_text(&folder.wire, self->folder.hidden);
    return rm_agreed(&folder, ROWMILL_OK, err);
}

/* A file, and the tasks that write it. */
typedef struct share {
    rm_pair_output *output;
    rm_output *file;
    size_t first_task;
    unsigned first_worker;
} share;

static rowmill_status run_task(void *context, size_t index, unsigned lane, rowmill_error *err)
{
    const share *self = context;
    rm_pair_output *output = self->output;
    const unsigned worker = self->first_worker + lane;

    output->workers[worker].file = self->file;
    output->workers[worker].lane = lane;
    return output->stage->fn(output->stage->context, self->first_task + index, worker, err);
}

/* Hadoop's own formats have none. */
static const char *extension_of(rm_output_format format)
{
    static const char *const extensions[RM_OUTPUT_ARROW + 1] = {
        [RM_OUTPUT_JSONL] = ".jsonl",     [RM_OUTPUT_CSV] = ".csv",
        [RM_OUTPUT_TSV] = ".tsv",         [RM_OUTPUT_EXCEL] = ".csv",
        [RM_OUTPUT_TABLE] = ".txt",       [RM_OUTPUT_AVRO] = ".avro",
        [RM_OUTPUT_AVRO_PAIRS] = ".avro", [RM_OUTPUT_PARQUET] = ".parquet"};

    return extensions[format] ? extensions[format] : "";
}

static size_t first_task_of(const rm_pair_output *self, size_t part)
{
    return rm_divide_up(part * self->stage->tasks, self->target.parts);
}

/* Of a file that an attempt has written, which takes the plain name if that attempt counts. */
static rm_path part_path(const rm_pair_output *self, size_t part, uint32_t attempt)
{
    const char *folder = self->folder.hidden, *extension = extension_of(self->form.format);

    return attempt ? rm_path_of("%s/" ATTEMPTS "/%zu-%u", folder, part, attempt)
                   : rm_path_of("%s/part-r-%05zu%s", folder, part, extension);
}

static rowmill_status write_part(rm_pair_output *self, rm_runtime *runtime, size_t part,
                                 unsigned first_worker, rowmill_error *err)
{
    const rm_path path = part_path(self, part, self->attempt);
    share work = {self, NULL, first_task_of(self, part), first_worker};
    rm_stage stage = *self->stage;

    stage.covers = (rm_share){work.first_task, first_task_of(self, part + 1), stage.tasks};
    stage.tasks = stage.covers.end - stage.covers.first;
    stage.size /= self->target.parts;
    stage.number = part << 32;
    stage.fn = run_task;
    stage.context = &work;
    rowmill_status status = open_file(self, runtime, path.text, &work.file, err);
    if (status == ROWMILL_OK)
        status = rm_output_spread(work.file, &stage, err);
    rm_output_close(work.file);
    return status;
}

static rowmill_status write_part_alone(void *context, size_t part, unsigned worker,
                                       rowmill_error *err)
{
    rm_pair_output *self = context;
    rm_runtime alone = {.env = self->runtime->env,
                        .threads = 1,
                        .memory = self->runtime->memory / self->runtime->threads,
                        .mutex = PTHREAD_MUTEX_INITIALIZER};

    return write_part(self, &alone, part, worker, err);
}

static rowmill_status pool_parts(void *context, rm_wire *wire, rm_share tasks, rowmill_error *err)
{
    const rm_pair_output *self = context;
    const rm_cluster *cluster = self->runtime->cluster;
    const uint32_t attempt = (uint32_t)rm_wire_number(wire, self->attempt);
    const size_t first = rm_wire_number(wire, cluster->first),
                 end = rm_wire_number(wire, cluster->end);

    (void)tasks;
    for (size_t part = first; wire->receives && attempt && part < end; part++)
        RM_TRY(rm_fs_rename(self->runtime->env, part_path(self, part, attempt).text,
                            part_path(self, part, 0).text, err));
    return ROWMILL_OK;
}

/* Each task writes a file. Where files cannot be renamed, an attempt replaces another's whole. */
static rowmill_status write_parts_apart(rm_pair_output *self, rowmill_error *err)
{
    rm_runtime *runtime = self->runtime;
    const rm_path attempts = rm_path_of("%s/" ATTEMPTS, self->folder.hidden);
    const bool renames =
        runtime->cluster && (!rm_is_remote(attempts.text) || rm_remote_can_rename(attempts.text));
    rm_stage stage = *self->stage;

    stage.covers = (rm_share){0, stage.tasks, stage.tasks};
    stage.tasks = self->target.parts;
    stage.fn = write_part_alone;
    stage.context = self;
    rm_stage_join(&stage, (rm_party){self, .pool = pool_parts});
    self->attempt = renames ? runtime->cluster->attempt : 0;
    if (!renames || rm_is_executor(runtime))
        return rm_spread(runtime, &stage, err);
    RM_TRY(rm_fs_make_folders(runtime->env, attempts.text, err));
    RM_TRY(rm_spread(runtime, &stage, err));
    RM_TRY(rm_fs_remove_tree(runtime->env, attempts.text, err));
    return rm_fs_sync_folder(runtime->env, self->folder.hidden, err);
}

rowmill_status rm_pair_output_run(rm_pair_output *output, const rm_stage *stage, rowmill_error *err)
{
    rm_runtime *runtime = output->runtime;
    const size_t parts = output->target.parts;
    share whole = {.output = output, .file = output->single};
    rm_stage single = *stage;

    output->stage = stage;
    single.fn = run_task;
    single.context = &whole;
    if (output->target.discards)
        return rm_spread(runtime, stage, err);
    if (!parts)
        return rm_output_spread(output->single, &single, err);
    const bool apart = runtime->cluster
                           ? parts >= RM_MIN(stage->tasks, (size_t)rm_job_width(runtime))
                           : stage->tasks <= parts;
    if (apart && rm_is_coordinator(runtime) && output->form.format == RM_OUTPUT_PARQUET)
        RM_TRY(rm_parquet_ship(runtime, err));
    if (apart)
        RM_TRY(write_parts_apart(output, err));
    for (size_t part = 0; !apart && part < parts; part++)
        RM_TRY(write_part(output, runtime, part, 0, err));
    return rm_is_executor(runtime) ? ROWMILL_OK : rm_new_folder_commit(&output->folder, err);
}

static rowmill_status add_rows(const rm_pair_output *self, const worker_state *state,
                               rm_batch *rows, rowmill_error *err)
{
    const uint64_t most = self->target.file.max_rows;

    if (self->form.format != RM_OUTPUT_TEXT)
        return rm_output_add(state->file, state->lane, rows, err);
    if (most)
        rows->count = (uint32_t)RM_MIN(rows->count, most - rm_output_rows(state->file));
    RM_TRY(rm_put_pair_lines(rows, rm_output_buffer(state->file, state->lane), err));
    return rm_output_wrote(state->file, state->lane, rows->count, err);
}

rowmill_status rm_pair_output_add(rm_pair_output *output, unsigned worker, const rm_batch *pairs,
                                  rowmill_error *err)
{
    worker_state *state = &output->workers[worker];

    for (uint32_t first = 0; first < pairs->count && !output->target.discards;
         first += PAIRS_AT_ONCE) {
        const uint32_t count = RM_MIN(PAIRS_AT_ONCE, pairs->count - first);
        rm_vector halves[] = {rm_vector_slice(&pairs->columns[0], first, count),
                              rm_vector_slice(&pairs->columns[1], first, count)};
        rm_batch rows;
        const rm_batch some = {count, 2, halves};
        RM_TRY(output->columns.width
                   ? rm_pairs_to_columns(&output->columns, worker, &some, &rows, err)
                   : rm_pairs_to_rows(&output->form, &some, &state->scratch, &rows, err));
        RM_TRY(add_rows(output, state, &rows, err));
    }
    return ROWMILL_OK;
}

void rm_pair_output_close(rm_pair_output *output)
{
    if (!output)
        return;
    for (unsigned w = 0; output->workers && w < output->runtime->threads; w++)
        rm_pair_scratch_free(&output->workers[w].scratch);
    rm_pair_columns_free(&output->columns);
    rm_output_close(output->single);
    if (!rm_is_executor(output->runtime))
        rm_new_folder_close(&output->folder);
    rm_arena_free(&output->arena);
}
