#include "formats/members.h"

#include "base/hash.h"
#include "base/names.h"
#include "formats/text_scan.h"

#define FIRST_SLOTS 64
#define SPELLING_SAMPLE (2 * RM_KIB)
#define LARGEST_SPELLING_SAMPLE (512 * RM_KIB)

static rm_member **slot_of(const rm_members *self, const rm_member *parent, rowmill_bytes name,
                           uint64_t hash)
{
    for (size_t at = hash;; at++) {
        rm_member **slot = &self->slots[at & self->mask];
        if (!*slot ||
            ((*slot)->hash == hash && (*slot)->parent == parent && rm_equal((*slot)->name, name)))
            return slot;
    }
}

static uint64_t hash_of(const rm_member *parent, rowmill_bytes name)
{
    return rm_mix(parent->hash, rm_checksum(name));
}

static bool grow(rm_members *self)
{
    rm_member **old = self->slots;
    const size_t before = old ? self->mask + 1 : 0, after = RM_MAX(2 * before, FIRST_SLOTS);
    rm_member **slots = rm_arena_zero(self->collector->arena, after * sizeof *slots);

    if (!slots)
        return false;
    self->slots = slots;
    self->mask = after - 1;
    for (size_t s = 0; s < before; s++)
        if (old[s])
            *slot_of(self, old[s]->parent, old[s]->name, old[s]->hash) = old[s];
    return true;
}

/* Works out what a member that was just met feeds. */
static bool connect(rm_members *self, rm_member *member)
{
    const rm_member *parent = member->parent;
    const bool is_field = parent == &self->root;

    member->path = member->name;
    if (!is_field) {
        const size_t size = parent->path.size + 1 + member->name.size;
        char *path = rm_arena_alloc(self->collector->arena, size);
        if (!path)
            return false;
        memcpy(path, parent->path.data, parent->path.size);
        path[parent->path.size] = '.';
        memcpy(path + parent->path.size + 1, member->name.data, member->name.size);
        member->path = rm_bytes(path, size);
    }
    const rm_member *wanted =
        *slot_of(self, &self->wanted, member->path, hash_of(&self->wanted, member->path));
    member->column = wanted ? wanted->column : RM_NO_FIELD;
    member->leads_on = wanted && wanted->leads_on;
    member->is_new =
        is_field && self->collector->request->finds_fields && (!wanted || wanted->is_new);
    return true;
}

rm_member *rm_member_of(rm_members *self, const rm_member *parent, rowmill_bytes name)
{
    const uint64_t hash = hash_of(parent, name);
    rm_member **slot = slot_of(self, parent, name, hash), *member = *slot;

    if (member)
        return member;
    if ((member = rm_arena_alloc(self->collector->arena, sizeof *member))) {
        *member = (rm_member){.column = RM_NO_FIELD,
                              .is_new = parent == &self->wanted,
                              .parent = parent,
                              .name = name,
                              .hash = hash};
        *slot = member;
        if ((2 * ++self->count <= self->mask || grow(self)) &&
            (!parent->leads_on || connect(self, member)))
            return member;
    }
    self->collector->failed = true;
    return NULL;
}

/* With RM_NO_FIELD, the name is merely known. */
static rowmill_status want(rm_members *self, const char *name, uint32_t column, rowmill_error *err)
{
    rm_member *member;

    RM_NEED(member = rm_member_of(self, &self->wanted, rm_text(name)));
    member->is_new = false;
    if (column != RM_NO_FIELD)
        member->column = column;
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
        RM_NEED(member = rm_member_of(self, &self->wanted, rm_bytes(name, (size_t)(dot - name))));
        member->leads_on = true;
    }
    return ROWMILL_OK;
}

rowmill_status rm_members_start(rm_members *self, rm_collector *collector, rowmill_error *err)
{
    const rm_read_request *request = collector->request;

    *self = (rm_members){.collector = collector, .root.leads_on = true, .wanted.hash = 1};
    RM_NEED(grow(self));
    for (uint32_t place = 0; place < request->file->width; place++)
        RM_TRY(want(self, request->file->names[place], RM_NO_FIELD, err));
    for (uint32_t c = 0; c < request->count; c++) {
        RM_TRY(want(self, request->names[c], c, err));
        if (request->places[c] != RM_NO_FIELD)
            RM_TRY(want(self, request->file->names[request->places[c]], c, err));
    }
    return ROWMILL_OK;
}

void rm_members_meet(rm_members *self, rm_member *member)
{
    rm_member **met =
        rm_arena_extend(self->collector->arena, self->met, self->met_count, sizeof *met);

    self->collector->failed |= !met;
    if (met) {
        self->met = met;
        met[self->met_count++] = member;
    }
}

rowmill_status rm_members_settle(rm_members *self, bool is_good, rowmill_error *err)
{
    rm_collector *collector = self->collector;

    for (size_t m = 0; is_good && m < self->met_count; m++) {
        const char *name = rm_arena_copy(collector->arena, self->met[m]->name);
        RM_NEED(name);
        RM_PUSH(collector->out->new_fields, collector->out->new_field_count, collector->arena,
                name);
        self->met[m]->is_new = false;
    }
    self->met_count = 0;
    return ROWMILL_OK;
}

static rowmill_status read_first_records(const rm_format_worker *worker, const rm_input_file *file,
                                         rm_records *out, rowmill_error *err)
{
    const uint64_t all = file->data_end - file->data_start;
    rm_read_request request = {.file = file, .is_partial = true, .finds_fields = true};

    *out = (rm_records){0};
    for (size_t size = SPELLING_SAMPLE;
         !out->count && request.is_partial && size <= LARGEST_SPELLING_SAMPLE; size *= 16) {
        request.size = RM_MIN(size, all);
        request.is_partial = request.size < all;
        RM_NEW(request.text, worker->scratch, rm_csv_room(request.size));
        RM_TRY(rm_source_read(worker->runtime->env, &file->source, worker->open, file->data_start,
                              request.text, request.size, err));
        *out = (rm_records){0};
        RM_TRY(file->format->read(worker, &request, out, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_spell_expected(const rm_format_worker *worker, rm_input_file *file,
                                 const char *const *names, size_t name_count, rowmill_error *err)
{
    const char **spellings;
    rm_records first;

    if (name_count == 0)
        return ROWMILL_OK;
    RM_TRY(read_first_records(worker, file, &first, err));
    RM_NEW(spellings, worker->lasting, name_count);
    file->names = spellings;
    for (size_t n = 0; n < name_count; n++) {
        const ptrdiff_t found = rm_names_find(first.new_fields, first.new_field_count, names[n]);
        const char *spelling = found < 0 ? "" : first.new_fields[found];
        if (*spelling && rm_names_find(spellings, file->width, spelling) < 0)
            RM_NEED(spellings[file->width++] = rm_arena_copy(worker->lasting, rm_text(spelling)));
    }
    return ROWMILL_OK;
}
