/* client FOLDER THREADS load ORDERS         writes in large commits, and settles the store
 * client FOLDER THREADS get ORDERS ANSWER   reads each id twice; prints the second pass's seconds
 * client FOLDER THREADS put ORDERS BATCH    writes BATCH rows a commit; prints the seconds, and the
 *                                           median and mean syncs of a commit
 * ORDERS and ANSWER are CSV files without quotes, which start with HEADER. */
#include "store.h"
#include "syncs.h"

#include <inttypes.h>

#define HEADER "id,country,device,email,shop,amount,qty\n"
enum { LOAD_BATCH = 100000 };

typedef struct orders {
    order *rows;
    size_t count, capacity;
} orders;

static const char *next_field(char **rest)
{
    const char *field = strsep(rest, ",");

    if (!field)
        fail("an order", "has too few fields");
    return field;
}

static void parse_text(char **rest, text *to)
{
    const char *field = next_field(rest);

    text_set(to, field, strlen(field));
}

/* Replaces what `list` holds by the next orders. Returns how many there are. */
static size_t read_orders(FILE *file, size_t most, orders *list)
{
    char line[512];

    list->count = 0;
    while (list->count < most && fgets(line, sizeof line, file)) {
        char *rest = line;
        if (strcmp(line, HEADER) == 0)
            continue;
        if (list->count == list->capacity) {
            list->capacity = 2 * list->capacity + 1024;
            list->rows = resize(list->rows, list->capacity, sizeof *list->rows);
        }
        order *row = &list->rows[list->count++];
        parse_text(&rest, &row->id);
        for (int t = 0; t < TEXT_COUNT; t++)
            parse_text(&rest, &row->texts[t]);
        row->amount = strtod(next_field(&rest), NULL);
        row->qty = strtoll(next_field(&rest), NULL, 10);
    }
    return list->count;
}

static void write_orders(const orders *list, const char *path)
{
    FILE *file = open_file(path, "w");

    fputs(HEADER, file);
    for (const order *row = list->rows; row < list->rows + list->count; row++) {
        fprintf(file, "%.*s,", row->id.size, row->id.data);
        for (int t = 0; t < TEXT_COUNT; t++)
            fprintf(file, "%.*s,", row->texts[t].size, row->texts[t].data);
        fprintf(file, "%.17g,%" PRId64 "\n", row->amount, row->qty);
    }
    close_file(file, path);
}

/* Forgets all but the ids first, so that the answer can only have come from this pass. */
static double get_pass(orders *list)
{
    for (size_t r = 0; r < list->count; r++)
        list->rows[r] = (order){.id = list->rows[r].id};
    const double start = clock_seconds();
    for (size_t r = 0; r < list->count; r++)
        store_get(&list->rows[r]);
    return clock_seconds() - start;
}

static void time_gets(orders *list, const char *answer)
{
    get_pass(list);
    printf("%.9f\n", get_pass(list));
    store_close();
    write_orders(list, answer);
}

static int compare_longs(const void *left, const void *right)
{
    const long a = *(const long *)left, b = *(const long *)right;

    return (a > b) - (a < b);
}

/* Closing is timed too, as a store may leave work until then. */
static void time_puts(const orders *list, size_t batch)
{
    if (batch == 0 || batch > list->count)
        fail("BATCH", "must be from 1 to the number of orders");
    const size_t commits = (list->count + batch - 1) / batch;
    long *syncs = resize(NULL, commits, sizeof *syncs);
    const long first_sync = syncs_so_far();
    const double start = clock_seconds();

    for (size_t c = 0; c < commits; c++) {
        const size_t left = list->count - c * batch;
        const long before = syncs_so_far();
        store_put(list->rows + c * batch, left < batch ? left : batch);
        syncs[c] = syncs_so_far() - before;
    }
    store_close();
    const double seconds = clock_seconds() - start;

    qsort(syncs, commits, sizeof *syncs, compare_longs);
    printf("%.9f %ld %.3f\n", seconds, syncs[commits / 2],
           (double)(syncs_so_far() - first_sync) / (double)commits);
    free(syncs);
}

static void load(FILE *file, orders *list)
{
    while (read_orders(file, LOAD_BATCH, list))
        store_put(list->rows, list->count);
    store_settle();
    store_close();
}

int main(int argc, char **argv)
{
    const char *usage = "client FOLDER THREADS load|get|put ORDERS [ANSWER|BATCH]";
    orders list = {0};

    if (argc < 5)
        fail("usage", usage);
    FILE *file = open_file(argv[4], "r");
    store_open(argv[1], (unsigned)strtoul(argv[2], NULL, 10));
    if (argc == 5 && strcmp(argv[3], "load") == 0)
        load(file, &list);
    else if (!read_orders(file, SIZE_MAX, &list))
        fail(argv[4], "holds no orders");
    else if (argc == 6 && strcmp(argv[3], "get") == 0)
        time_gets(&list, argv[5]);
    else if (argc == 6 && strcmp(argv[3], "put") == 0)
        time_puts(&list, strtoul(argv[5], NULL, 10));
    else
        fail("usage", usage);
    close_file(file, argv[4]);
    free(list.rows);
    return 0;
}
