#include "cluster/cargo.h"

/* What follows `folder` in a path that is it or lies in it; else NULL. */
static const char *within(const char *folder, const char *path)
{
    const size_t size = strlen(folder);

    return size && strncmp(path, folder, size) == 0 &&
                   (path[size] == '\0' || path[size] == '/' || folder[size - 1] == '/')
               ? path + size
               : NULL;
}

static rm_path copy_of(const rm_cluster *cluster, const char *path)
{
    const char *rest;

    for (size_t c = 0; cluster->is_executor && c < cluster->cargo_count; c++)
        if (!cluster->cargo[c].name && (rest = within(cluster->cargo[c].path, path)))
            return rm_path_of("%s/%zu%s%s", cluster->cargo_folder, c, *rest ? "/" : "", rest);
    return rm_path_of("%s", path);
}

rm_path rm_shipped_path(const rm_runtime *runtime, const char *path)
{
    return runtime->cluster ? copy_of(runtime->cluster, path) : rm_path_of("%s", path);
}

rm_path rm_cargo_path(const rm_runtime *runtime, const char *name)
{
    return rm_path_of("%s/%s", runtime->cluster->cargo_folder, name);
}

static rowmill_status add(rm_cluster *cluster, rm_cargo_item item, rowmill_error *err)
{
    for (size_t c = 0; c < cluster->cargo_count; c++)
        if (!cluster->cargo[c].name == !item.name && within(cluster->cargo[c].path, item.path))
            return ROWMILL_OK;
    RM_NEED(item.path = rm_arena_copy(&cluster->arena, rm_text(item.path)));
    if (item.name)
        RM_NEED(item.name = rm_arena_copy(&cluster->arena, rm_text(item.name)));
    RM_PUSH(cluster->cargo, cluster->cargo_count, &cluster->arena, item);
    return ROWMILL_OK;
}

static void ship(const rm_runtime *runtime, rm_cargo_item item)
{
    rm_cluster *cluster = runtime->cluster;

    if (!rm_is_coordinator(runtime) || rm_is_remote(item.path))
        return;
    pthread_mutex_lock(&cluster->mutex);
    add(cluster, item, &cluster->failure);
    pthread_mutex_unlock(&cluster->mutex);
}

void rm_ship(const rm_runtime *runtime, const char *path, bool is_code)
{
    ship(runtime, (rm_cargo_item){.path = path, .is_code = is_code});
}

void rm_ship_as(const rm_runtime *runtime, const char *path, const char *name)
{
    ship(runtime, (rm_cargo_item){.path = path, .name = name});
}

static void ship_loaded(rm_env *env, const char *path)
{
    const rm_runtime *runtime = ((rm_cluster *)env)->runtime;

    if (!within(rm_path_of("%s/tables", runtime->home).text, path))
        rm_ship(runtime, path, false);
}

static int open_copy(rm_env *env, const char *path, rm_open_mode mode, rm_handle *out)
{
    return rm_local_env()->open(
        env, mode == RM_OPEN_READ ? copy_of((rm_cluster *)env, path).text : path, mode, out);
}

static int stat_copy(rm_env *env, const char *path, rm_file_info *info)
{
    return rm_local_env()->stat(env, copy_of((rm_cluster *)env, path).text, info);
}

static int list_copy(rm_env *env, const char *folder, rm_entry_fn fn, void *context)
{
    return rm_local_env()->list(env, copy_of((rm_cluster *)env, folder).text, fn, context);
}

void rm_watch_cargo(rm_cluster *cluster)
{
    cluster->env = *rm_local_env();
    cluster->runtime->env = &cluster->env;
    if (cluster->is_executor) {
        cluster->env.open = open_copy;
        cluster->env.stat = stat_copy;
        cluster->env.list = list_copy;
    } else {
        cluster->env.has_loaded = ship_loaded;
    }
}
