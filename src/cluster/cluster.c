#include "cluster/cluster.h"

#include "base/hash.h"
#include "cluster/cargo.h"
#include "cluster/parcel.h"
#include "cluster/runner.h"

#include <stdarg.h>
#include <stdio.h>

void rm_cluster_open(rm_cluster *cluster, rm_runtime *runtime, rm_texts words, rm_runner *runner)
{
    *cluster = (rm_cluster){
        .runtime = runtime, .mutex = PTHREAD_MUTEX_INITIALIZER, .words = words, .runner = runner};
    runtime->cluster = cluster;
    rm_watch_cargo(cluster);
}

static void free_plan(rm_cluster *cluster)
{
    for (; cluster->plan_count; cluster->plan_count--)
        rm_buffer_free(&cluster->plan[cluster->plan_count - 1].value);
    cluster->plan = NULL;
}

void rm_cluster_close(rm_cluster *cluster)
{
    if (!cluster->runner)
        return;
    /* First, so that no executor is left to write more. */
    cluster->runner->close(cluster->runner);
    rm_remove_parcels(cluster);
    free_plan(cluster);
    cluster->runtime->cluster = NULL;
    cluster->runtime->env = rm_local_env();
    rm_buffer_free(&cluster->detail);
    rm_arena_free(&cluster->arena);
    *cluster = (rm_cluster){0};
}

unsigned rm_job_width(const rm_runtime *runtime)
{
    rm_cluster *cluster = runtime->cluster;

    if (!cluster)
        return runtime->threads;
    if (!cluster->cores && cluster->failure.status == ROWMILL_OK)
        cluster->failure.status =
            cluster->runner->start(cluster->runner, &cluster->cores, &cluster->failure);
    return RM_MAX(cluster->cores, 1);
}

static rm_plan_entry *find(const rm_cluster *cluster, uint64_t key)
{
    for (size_t e = 0; e < cluster->plan_count; e++)
        if (cluster->plan[e].key == key)
            return &cluster->plan[e];
    return NULL;
}

static rm_agreement begin(rm_cluster *cluster, bool once, const char *key, va_list args)
{
    char text[sizeof(rm_path) + 512];

    if (!cluster)
        return (rm_agreement){0};
    vsnprintf(text, sizeof text, key, args);
    rm_agreement self = {.cluster = cluster, .key = rm_checksum(rm_text(text))};
    pthread_mutex_lock(&cluster->mutex);
    const rm_plan_entry *entry = find(cluster, self.key);
    if (entry && (once || cluster->is_executor))
        self.wire = rm_wire_from(rm_buffer_bytes(&entry->value));
    else if (!cluster->is_executor)
        self.wire.sends = true;
    else if (!once)
        self.wire = rm_wire_from(rm_text(""));
    pthread_mutex_unlock(&cluster->mutex);
    self.wire.in.failed = self.wire.receives && !entry;
    return self;
}

rm_agreement rm_agree(const rm_runtime *runtime, const char *key, ...)
{
    va_list args;

    va_start(args, key);
    const rm_agreement self = begin(runtime->cluster, false, key, args);
    va_end(args);
    return self;
}

rm_agreement rm_agree_once(const rm_runtime *runtime, const char *key, ...)
{
    va_list args;

    va_start(args, key);
    const rm_agreement self = begin(runtime->cluster, true, key, args);
    va_end(args);
    return self;
}

static rowmill_status enter(rm_cluster *cluster, rm_agreement *agreement, rowmill_error *err)
{
    if (!find(cluster, agreement->key))
        RM_PUSH(cluster->plan, cluster->plan_count, &cluster->arena,
                ((rm_plan_entry){.key = agreement->key}));
    rm_plan_entry *entry = find(cluster, agreement->key);
    const rm_buffer replaced = entry->value;
    entry->value = agreement->wire.out;
    agreement->wire.out = replaced;
    return ROWMILL_OK;
}

rowmill_status rm_agreed(rm_agreement *agreement, rowmill_status status, rowmill_error *err)
{
    if (status == ROWMILL_OK)
        status = rm_wire_check(&agreement->wire, err);
    if (status == ROWMILL_OK && agreement->wire.sends) {
        pthread_mutex_lock(&agreement->cluster->mutex);
        status = enter(agreement->cluster, agreement, err);
        pthread_mutex_unlock(&agreement->cluster->mutex);
    }
    rm_buffer_free(&agreement->wire.out);
    return status;
}

rowmill_status rm_agree_on(const rm_runtime *runtime, const char *key, void *value, size_t size,
                           rowmill_error *err)
{
    rm_agreement agreement = rm_agree(runtime, "%s", key);

    rm_wire_plain(&agreement.wire, value, size);
    return rm_agreed(&agreement, ROWMILL_OK, err);
}

void rm_plan_anew(const rm_runtime *runtime)
{
    if (!rm_is_coordinator(runtime))
        return;
    free_plan(runtime->cluster);
    rm_remove_parcels(runtime->cluster);
    for (size_t c = 0; c < runtime->cluster->cargo_count; c++)
        runtime->cluster->cargo[c].path = "";
}

rowmill_status rm_wire_cluster(rm_wire *wire, rm_cluster *cluster, rowmill_error *err)
{
    rm_arena *arena = &cluster->arena;

    rm_wire_same(wire, rm_checksum(rm_text(ROWMILL_VERSION)));
    cluster->cores = (unsigned)rm_wire_number(wire, cluster->cores);
    cluster->has_sink = rm_wire_number(wire, cluster->has_sink);
    cluster->is_on_terminal = rm_wire_number(wire, cluster->is_on_terminal);
    const char *work = rm_wire_text(wire, cluster->work.text);
    cluster->work = rm_path_of("%s", work ? work : "");
    RM_WIRE_LIST(wire, cluster->words.items, cluster->words.count, arena);
    for (size_t w = 0; w < cluster->words.count; w++)
        cluster->words.items[w] = rm_wire_text(wire, cluster->words.items[w]);
    RM_WIRE_LIST(wire, cluster->cargo, cluster->cargo_count, arena);
    for (size_t c = 0; c < cluster->cargo_count; c++) {
        cluster->cargo[c].path = rm_wire_text(wire, cluster->cargo[c].path);
        cluster->cargo[c].name = rm_wire_text(wire, cluster->cargo[c].name);
    }
    RM_WIRE_LIST(wire, cluster->plan, cluster->plan_count, arena);
    for (size_t e = 0; e < cluster->plan_count; e++) {
        rm_plan_entry *entry = &cluster->plan[e];
        rm_wire_plain(wire, &entry->key, sizeof entry->key);
        const rowmill_bytes value = rm_wire_bytes(wire, rm_buffer_bytes(&entry->value));
        if (wire->receives)
            entry->value = (rm_buffer){.data = (char *)value.data, .size = value.size};
    }
    return ROWMILL_OK;
}
