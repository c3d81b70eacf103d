#include "triples/document.h"

#include "base/library.h"
#include "triples/iri.h"

#include <pthread.h>
#include <serd/serd.h>
#include <strings.h>

#define LIBRARY "libserd-0.so.0"
#define PAGE_SIZE 4096
/* serd recurses for each [ and (, and sets no limit. This is some 1,500 levels. */
#define STACK_LIMIT (512 * RM_KIB)

#define FUNCTIONS(X)              \
    X(serd_reader_new)            \
    X(serd_reader_set_strict)     \
    X(serd_reader_set_error_sink) \
    X(serd_reader_read_source)    \
    X(serd_reader_free)           \
    X(serd_env_new)               \
    X(serd_env_set_prefix)        \
    X(serd_env_expand)            \
    X(serd_env_free)

static struct {
    FUNCTIONS(RM_SYMBOL_FIELD)
    rowmill_error failure;
} serd;

static void load_library(void)
{
#define SYMBOL(name) RM_SYMBOL_IN(serd, name)
    static const rm_symbol symbols[] = {FUNCTIONS(SYMBOL)};

    if (rm_library_load(LIBRARY, symbols, RM_COUNT(symbols), &serd.failure) != ROWMILL_OK)
        rm_error_prefix(&serd.failure, "reading RDF needs the package libserd-0-0: ");
}

bool rm_rdf_syntax_named(const char *name, rm_rdf_syntax *out)
{
    static const char *const names[][4] = {
        [RM_NTRIPLES] = {"ntriples", "nt", "n-triples", "application/n-triples"},
        [RM_TURTLE] = {"turtle", "ttl", "text/turtle", "application/x-turtle"}};
    const size_t size = strcspn(name, "; ");

    for (*out = RM_NTRIPLES; *out < RM_COUNT(names); ++*out)
        for (const char *const *known = names[*out]; known < names[*out] + RM_COUNT(*names);
             known++)
            if (strlen(*known) == size && strncasecmp(name, *known, size) == 0)
                return true;
    return false;
}

typedef struct reading {
    rm_rdf_document *document;
    rowmill_error *err;
    rowmill_status status;
    SerdEnv *prefixes;
    rm_buffer base, iris[RM_TRIPLE_WIDTH + 1];
    uintptr_t stack;
    rowmill_bytes piece;
    bool has_ended;
    uint64_t taken;  /* triples */
    bool is_refused; /* the last of them */
    uint64_t replay; /* if not 0, none is handed on, and this one is refused */

    /* Known only if serd is given a byte at a time. */
    uint64_t newlines;
    uint32_t recent;      /* the last four bytes; serd has only peeked at the last */
    unsigned label_cases; /* a bit for _:b1 and its like, and one for _:B1 */
} reading;

static rowmill_bytes text_of(const SerdNode *node)
{
    return rm_bytes((const char *)node->buf, node->n_bytes);
}

/* The text gets a last newline, so that serd always has a byte to peek at. */
static bool has_more(reading *self)
{
    const rm_rdf_document *document = self->document;

    if (self->status == ROWMILL_OK && self->piece.size == 0 && !self->has_ended) {
        if (document->read)
            self->status = document->read(document->source, &self->piece, self->err);
        if ((self->has_ended = self->piece.size == 0) && (self->recent & 0xff) != '\n')
            self->piece = rm_text("\n");
    }
    return self->status == ROWMILL_OK && self->piece.size;
}

static size_t read_page(void *to, size_t one, size_t size, void *context)
{
    reading *self = context;
    size_t got = 0;

    (void)one;
    while (got < size && has_more(self)) {
        const size_t taken = RM_MIN(size - got, self->piece.size);
        memcpy((char *)to + got, self->piece.data, taken);
        self->piece = rm_bytes_from(self->piece, taken);
        got += taken;
    }
    return got;
}

static size_t read_byte(void *to, size_t one, size_t size, void *context)
{
    reading *self = context;

    (void)one;
    (void)size;
    if (!has_more(self))
        return 0;
    const char c = *(char *)to = *self->piece.data;
    self->piece = rm_bytes_from(self->piece, 1);
    self->newlines += (self->recent & 0xff) == '\n';
    self->recent = self->recent << 8 | (uint8_t)c;
    if ((self->recent >> 8 | 0x20) == ('_' << 16 | ':' << 8 | 'b') && rm_is_digit(c))
        self->label_cases |= self->recent >> 8 & 0x20 ? 1 : 2;
    return 1;
}

static int has_stream_error(void *context)
{
    (void)context;
    return 0;
}

static SerdStatus take_error(void *context, const SerdError *error)
{
    reading *self = context;
    char text[200];

    if (self->status == ROWMILL_OK) {
        /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): serd has started it */
        vsnprintf(text, sizeof text, error->fmt, *error->args);
        const size_t size = strlen(text);
        self->status =
            rm_fail(self->err, ROWMILL_BAD_DATA, "%s",
                    rm_excerpt_of(rm_bytes(text, size - (size && text[size - 1] == '\n'))).text);
    }
    return SERD_SUCCESS;
}

/* *out may lie in `room`. */
static rowmill_status absolute_iri(const reading *self, const SerdNode *node, rm_buffer *room,
                                   rowmill_bytes *out, rowmill_error *err)
{
    SerdChunk prefix, suffix;

    *out = text_of(node);
    room->size = 0;
    if (node->type == SERD_CURIE) {
        if (serd.serd_env_expand(self->prefixes, node, &prefix, &suffix) != SERD_SUCCESS)
            return rm_fail(err, ROWMILL_BAD_DATA, "the prefix of %s has not been declared",
                           rm_excerpt_of(*out).text);
        rm_put(room, prefix.buf, prefix.len);
        rm_put(room, suffix.buf, suffix.len);
    } else if (rm_iri_has_scheme(*out)) {
        return ROWMILL_OK;
    } else if (self->base.size) {
        rm_put_resolved_iri(room, rm_buffer_bytes(&self->base), *out);
    } else {
        return rm_fail(err, ROWMILL_BAD_DATA, "<%s> is relative, and no base IRI was given",
                       rm_excerpt_of(*out).text);
    }
    rm_put_byte(room, 0);
    RM_TRY(rm_buffer_check(room, err));
    *out = rm_bytes(room->data, room->size - 1);
    return ROWMILL_OK;
}

/* For the functions that serd calls. It may go on after a failure. */
#define STEP(self, call)                                                                    \
    ((self)->status == ROWMILL_OK && ((self)->status = (call)) == ROWMILL_OK ? SERD_SUCCESS \
                                                                             : SERD_ERR_BAD_ARG)

static rowmill_status set_base(reading *self, const SerdNode *node, rowmill_error *err)
{
    rowmill_bytes iri;

    RM_TRY(absolute_iri(self, node, self->iris, &iri, err));
    self->base.size = 0;
    rm_put_bytes(&self->base, iri);
    return rm_buffer_check(&self->base, err);
}

static rowmill_status set_prefix(reading *self, const SerdNode *name, const SerdNode *node,
                                 rowmill_error *err)
{
    rowmill_bytes iri;

    RM_TRY(absolute_iri(self, node, self->iris, &iri, err));
    const SerdNode absolute = {(const uint8_t *)iri.data, iri.size, iri.size, 0, SERD_URI};
    RM_NEED(serd.serd_env_set_prefix(self->prefixes, name, &absolute) == SERD_SUCCESS);
    return ROWMILL_OK;
}

static SerdStatus take_base(void *context, const SerdNode *iri)
{
    reading *self = context;

    return STEP(self, set_base(self, iri, self->err));
}

static SerdStatus take_prefix(void *context, const SerdNode *name, const SerdNode *iri)
{
    reading *self = context;

    return STEP(self, set_prefix(self, name, iri, self->err));
}

static rowmill_status make_term(reading *self, const SerdNode *node, rm_buffer *room,
                                rowmill_term *out, rowmill_error *err)
{
    *out = node->type == SERD_LITERAL ? rowmill_literal(text_of(node))
           : node->type == SERD_BLANK ? rowmill_blank(self->document->scope, text_of(node))
                                      : rowmill_iri_of(text_of(node));
    /* serd renames _:b1 to _:B1, to tell it from labels of its own making. */
    if (out->kind == ROWMILL_BLANK && self->label_cases == 3 && self->document->syntax == RM_TURTLE)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "serd cannot keep labels like _:b1 and _:B1 apart; rename one kind");
    return out->kind == ROWMILL_IRI ? absolute_iri(self, node, room, &out->text, err) : ROWMILL_OK;
}

static rowmill_status hand_on(reading *self, const SerdNode *const nodes[RM_TRIPLE_WIDTH],
                              const SerdNode *datatype, const SerdNode *language,
                              rowmill_error *err)
{
    rowmill_term terms[RM_TRIPLE_WIDTH], *object = &terms[RM_OBJECT];

    if (self->stack - (uintptr_t)__builtin_frame_address(0) > STACK_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "brackets are nested too deeply; up to 500 levels always fit");
    for (size_t t = 0; t < RM_TRIPLE_WIDTH; t++)
        RM_TRY(make_term(self, nodes[t], &self->iris[t], &terms[t], err));
    if (language && language->buf)
        object->language = text_of(language);
    else if (datatype && datatype->buf)
        RM_TRY(absolute_iri(self, datatype, &self->iris[RM_TRIPLE_WIDTH], &object->datatype, err));
    /* Before 0.32.6, serd loses the type of an integer that has the final dot straight after it. */
    else if (object->kind == ROWMILL_LITERAL && (self->recent >> 8 & 0xff) == '.' &&
             rm_is_digit((char)(self->recent >> 16)))
        object->datatype = rm_text(ROWMILL_XSD "integer");
    if (++self->taken == self->replay)
        return ROWMILL_BAD_DATA;
    const rowmill_status status =
        self->replay ? ROWMILL_OK : self->document->take(self->document->context, terms, err);
    self->is_refused = status != ROWMILL_OK;
    return status;
}

static SerdStatus take_statement(void *context, SerdStatementFlags flags, const SerdNode *graph,
                                 const SerdNode *subject, const SerdNode *predicate,
                                 const SerdNode *object, const SerdNode *datatype,
                                 const SerdNode *language)
{
    reading *self = context;

    (void)flags;
    return STEP(self, graph && graph->buf
                          ? rm_fail(self->err, ROWMILL_BAD_DATA, "the store has no named graphs")
                          : hand_on(self, (const SerdNode *[]){subject, predicate, object},
                                    datatype, language, self->err));
}

static void parse(reading *self, size_t page_size)
{
    const rm_rdf_document *document = self->document;
    SerdReader *reader =
        serd.serd_reader_new(document->syntax == RM_TURTLE ? SERD_TURTLE : SERD_NTRIPLES, self,
                             NULL, take_base, take_prefix, take_statement, NULL);

    self->stack = (uintptr_t)__builtin_frame_address(0);
    self->piece = document->text;
    if (document->syntax == RM_TURTLE)
        rm_put_bytes(&self->base, document->base);
    if (!(self->prefixes = serd.serd_env_new(NULL)) || !reader || self->base.failed) {
        self->status = rm_no_memory(self->err);
    } else {
        serd.serd_reader_set_strict(reader, true);
        serd.serd_reader_set_error_sink(reader, take_error, self);
        const SerdStatus result = serd.serd_reader_read_source(
            reader, page_size > 1 ? read_page : read_byte, has_stream_error, self, NULL, page_size);
        if (self->status == ROWMILL_OK && (result > SERD_FAILURE || has_more(self)))
            self->status = rm_fail(self->err, ROWMILL_BAD_DATA, "syntax error");
    }
    serd.serd_reader_free(reader);
    serd.serd_env_free(self->prefixes);
    rm_buffer_free(&self->base);
    for (size_t i = 0; i < RM_COUNT(self->iris); i++)
        rm_buffer_free(&self->iris[i]);
}

rowmill_status rm_read_rdf(rm_rdf_document *document, rowmill_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const bool is_paged = document->syntax == RM_NTRIPLES && !document->read;
    reading self = {document, .err = err};
    rowmill_error ignored;

    document->line = 0;
    pthread_once(&once, load_library);
    if (serd.failure.status != ROWMILL_OK)
        return (*err = serd.failure).status;
    if (document->base.size && !rm_iri_has_scheme(document->base))
        return rm_fail(err, ROWMILL_BAD_DATA, "the base IRI <%s> lacks a scheme",
                       rm_excerpt_of(document->base).text);
    parse(&self, is_paged ? PAGE_SIZE : 1);
    const rowmill_status status = self.status;
    if (status != ROWMILL_BAD_DATA && status != ROWMILL_UNSUPPORTED)
        return status;
    /* Pages are quicker, but do not tell where serd was. */
    if (is_paged) {
        self = (reading){document, &ignored, .replay = self.is_refused ? self.taken : UINT64_MAX};
        parse(&self, 1);
    }
    document->line = self.newlines + 1;
    return status;
}
