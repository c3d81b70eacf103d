#include "cluster/executor.h"

#include "base/hash.h"
#include "base/number.h"
#include "cluster/cargo.h"
#include "cluster/parcel.h"
#include "cluster/report.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define READ_SIZE (256 * RM_KIB)
/* A larger report goes in a parcel, so that the runner need not hold much. */
#define LARGEST_REPORT (16 * RM_KIB)
#define MOST_NOTES (8 * RM_KIB)

static rowmill_status read_input(rm_buffer *message, rowmill_error *err)
{
    rm_file input;
    rowmill_status status = rm_file_borrow(STDIN_FILENO, "the assignment", &input, err);

    for (size_t got = READ_SIZE; status == ROWMILL_OK && got == READ_SIZE; message->size += got) {
        char *room = rm_buffer_room(message, READ_SIZE);
        status = room ? rm_file_read_next(&input, room, READ_SIZE, &got, err) : rm_no_memory(err);
    }
    rm_file_close(&input);
    return status;
}

rowmill_status rm_executor_start(rm_cluster *cluster, int argc, char **argv, const char **home,
                                 rowmill_error *err)
{
    enum { SHARE, SHARES, ATTEMPT, CARGO, ARGUMENTS };
    rm_setting_out setting = {0};
    int64_t numbers[CARGO];

    *cluster = (rm_cluster){.is_executor = true, .mutex = PTHREAD_MUTEX_INITIALIZER};
    for (int a = 0; a < CARGO; a++)
        if (argc != ARGUMENTS || !rm_parse_long(rm_text(argv[a]), &numbers[a]) || numbers[a] < 0 ||
            numbers[a] >= UINT32_MAX || (a == SHARES && numbers[SHARE] >= numbers[SHARES]))
            return rm_fail(err, ROWMILL_INVALID, "only a job's driver starts an executor");
    /* An attempt that is given up must not go on writing. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    cluster->report = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    cluster->attempt = (uint32_t)numbers[ATTEMPT] + 1;
    cluster->cargo_folder = argv[CARGO];
    RM_TRY(read_input(&cluster->message, err));
    rm_wire wire = rm_wire_from(rm_buffer_bytes(&cluster->message));
    RM_TRY(rm_wire_assignment(&wire, cluster, &setting, err));
    cluster->brief = rm_wire_bytes(&wire, cluster->brief);
    RM_TRY(rm_wire_check(&wire, err));
    const rm_share share = rm_share_of(cluster->tasks, setting.trials, (size_t)numbers[SHARE],
                                       (size_t)numbers[SHARES]);
    cluster->first = share.first;
    cluster->end = share.end;
    *home = setting.home;
    /* Where that folder is not shared, no relative path is either, and opening one will say so. */
    if (!setting.folder || chdir(setting.folder) != 0)
        RM_NEED(chdir(cluster->cargo_folder) == 0);
    return ROWMILL_OK;
}

static void keep_note(void *listener, const char *text)
{
    rm_buffer *notes = &((rm_cluster *)listener)->notes;

    if (notes->size < MOST_NOTES)
        rm_put(notes, text, strlen(text) + 1);
}

void rm_executor_attach(rm_cluster *cluster, rm_runtime *runtime)
{
    cluster->runtime = runtime;
    runtime->cluster = cluster;
    runtime->progress = NULL;
    runtime->note = keep_note;
    runtime->listener = cluster;
    rm_watch_cargo(cluster);
}

static rowmill_status send_report(rm_runtime *runtime, const rm_stage *stage,
                                  rowmill_error *outcome, rowmill_error *err)
{
    const rm_cluster *cluster = runtime->cluster;
    rm_wire report = {.sends = true}, head = {.sends = true};
    uint64_t parcel = 0, checksum = 0;
    rm_file file;

    RM_TRY(rm_wire_report(&report, runtime, stage,
                          (rm_share){cluster->first, cluster->end, cluster->tasks}, outcome, err));
    RM_TRY(rm_wire_check(&report, err));
    if (report.out.size > LARGEST_REPORT) {
        checksum = rm_checksum(rm_buffer_bytes(&report.out));
        RM_TRY(rm_parcel_create(runtime, &parcel, &file, err));
        RM_TRY(
            rm_parcel_finish(&file, rm_file_append(&file, rm_buffer_bytes(&report.out), err), err));
        report.out.size = 0;
    }
    if (rm_wire_number(&head, parcel))
        rm_wire_number(&head, checksum);
    rm_put_bytes(&head.out, rm_buffer_bytes(&report.out));
    RM_TRY(rm_wire_check(&head, err));
    RM_TRY(rm_file_borrow(cluster->report, "the report", &file, err));
    return rm_file_append(&file, rm_buffer_bytes(&head.out), err);
}

/* Another attempt, perhaps on another machine, may do better. */
static bool may_pass(rowmill_status status)
{
    return status == ROWMILL_IO || status == ROWMILL_NO_MEMORY || status == ROWMILL_CANCELLED;
}

static _Noreturn void end(rm_runtime *runtime, const rm_stage *stage, rowmill_error *outcome)
{
    rowmill_error err = *outcome;
    rowmill_status status =
        may_pass(outcome->status) ? outcome->status : send_report(runtime, stage, outcome, &err);

    if (status != ROWMILL_OK && !may_pass(status)) {
        *outcome = err;
        status = send_report(runtime, NULL, outcome, &err);
    }
    fflush(NULL);
    if (status != ROWMILL_OK)
        fprintf(stderr, "%s\n", err.message);
    _exit(status != ROWMILL_OK);
}

static rowmill_status run_share(rm_runtime *runtime, const rm_stage *stage, rowmill_error *err)
{
    rm_cluster *cluster = runtime->cluster;
    rm_wire brief = rm_wire_from(cluster->brief);

    /* What came before has been counted and said by the coordinator. */
    memset(runtime->counters.values, 0, sizeof runtime->counters.values);
    cluster->notes.size = 0;
    brief.in.failed = stage->tasks != RM_AS_BRIEFED && stage->tasks != cluster->tasks;
    if (!brief.in.failed)
        RM_TRY(rm_wire_brief(&brief, stage,
                             (rm_share){cluster->first, cluster->end, cluster->tasks}, err));
    RM_TRY(rm_wire_check(&brief, err));
    for (size_t task = cluster->first; task < cluster->end; task++) {
        RM_TRY(stage->fn(stage->context, task, 0, err));
        RM_TRY(rm_check_cancelled(runtime, err));
    }
    for (const rm_party *party = stage->parties; party < stage->parties + stage->party_count;
         party++)
        if (party->flush)
            RM_TRY(party->flush(party->context, err));
    return ROWMILL_OK;
}

void rm_execute(rm_runtime *runtime, const rm_stage *stage)
{
    rowmill_error outcome;

    outcome.status = run_share(runtime, stage, &outcome);
    end(runtime, stage, &outcome);
}

void rm_executor_give_up(rm_runtime *runtime, rowmill_status status, rowmill_error *err)
{
    if (status == ROWMILL_OK)
        rm_no_common_plan(err);
    end(runtime, NULL, err);
}
