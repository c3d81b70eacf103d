/* Copies every version of a column, or of a family, with its timestamp. */
#include "ties.h"

static rowmill_status configure(rowmill_task *task, rowmill_part *part)
{
    const char *input = rowmill_required_setting(task, "identity.producer.input");

    part->output = rowmill_required_setting(task, "identity.producer.output");
    return rowmill_request_input(task, part, input);
}

static rowmill_status put_ties(rowmill_task *task, rm_ties *ties, bool is_family)
{
    rowmill_status status = ROWMILL_OK;

    while (ties->count && status == ROWMILL_OK) {
        const rowmill_cell *cell = &ties->items[--ties->count].cell;
        status = is_family
                     ? rowmill_put_qualified_at(task, cell->qualifier, cell->timestamp, cell->value)
                     : rowmill_put_at(task, cell->timestamp, cell->value);
    }
    return status;
}

static rowmill_status copy_cells(rowmill_task *task)
{
    const bool is_family = rowmill_input_is_family(task, 0);
    rowmill_status status = rowmill_select(task, 0);
    rm_ties *ties = task->state;
    rowmill_cell cell;

    /* A component of the key has a value, but no versions. */
    if (!is_family && !strchr(rowmill_input_name(task, 0), ':'))
        return rowmill_get(task, 0).type == ROWMILL_NULL ? status
                                                         : rowmill_put(task, rowmill_get(task, 0));
    while (status == ROWMILL_OK && rowmill_next_cell(task, &cell)) {
        if (!rm_ties_match(ties, &cell))
            status = put_ties(task, ties, is_family);
        if (status == ROWMILL_OK)
            status = rm_ties_hold(task, ties, &cell, NULL);
    }
    return status == ROWMILL_OK ? put_ties(task, ties, is_family) : status;
}

static rowmill_status cleanup(rowmill_task *task)
{
    rm_ties_free(task->state);
    return ROWMILL_OK;
}

const rowmill_part rm_identity_producer = {.kind = ROWMILL_PRODUCER,
                                           .max_versions = ROWMILL_ALL_VERSIONS,
                                           .pure = true,
                                           .state_size = sizeof(rm_ties),
                                           .configure = configure,
                                           .run = copy_cells,
                                           .cleanup = cleanup};
