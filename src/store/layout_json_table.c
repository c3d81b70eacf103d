/* Makes and changes tables by descriptors. */
#include "store/layout_json.h"

#include "store/admin.h"
#include "store/layout_classes.h"

rowmill_status rm_table_create_from_json(rm_table *table, rowmill_bytes text, const char *file,
                                         uint32_t regions, rowmill_error *err)
{
    rm_layout *layout;

    RM_TRY(rm_layout_new(&layout, err));
    layout->regions = regions;
    rowmill_status status = rm_layout_from_json(table, text, file, NULL, layout, err);
    if (status == ROWMILL_OK)
        status = rm_table_create(table, layout, err);
    if (status == ROWMILL_OK)
        rm_note_awaited_classes(table, layout, NULL);
    rm_layout_release(layout);
    return status;
}

typedef struct update {
    const rm_table *table;
    rowmill_bytes text;
    const char *file;
    bool dry_run;
} update;

static rowmill_status apply(void *context, rm_layout *layout, rowmill_error *err)
{
    const update *self = context;
    rm_layout *copy;

    RM_TRY(rm_layout_copy(layout, &copy, err));
    /* A dry run edits the copy, which leaves nothing to commit. */
    rm_layout *edited = self->dry_run ? copy : layout, *before = self->dry_run ? layout : copy;
    const rowmill_status status =
        rm_layout_from_json(self->table, self->text, self->file, before, edited, err);
    if (status == ROWMILL_OK)
        rm_note_awaited_classes(self->table, edited, before);
    rm_layout_release(copy);
    return status;
}

rowmill_status rm_table_update_from_json(rm_table *table, rowmill_bytes text, const char *file,
                                         bool dry_run, rowmill_error *err)
{
    return rm_table_alter(table, apply, &(update){table, text, file, dry_run}, "set layout", err);
}
