#include "sparql/skeleton.h"

#include "base/utf8.h"
#include "sparql/sparql.h"
#include "triples/iri.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define NESTING_LIMIT 64
#define TOKENS_LIMIT 10000

typedef struct prefix {
    rowmill_bytes name, iri;
} prefix;

typedef struct scanner {
    const char *at, *end; /* a NUL follows */
    rm_arena *arena;
    rm_query *query;
    rm_skeleton *out;
    rm_buffer scratch;
    prefix *prefixes;
    size_t prefix_count;
    unsigned line, braces, brackets, marks;
    unsigned test_braces; /* how many are open just within the outermost EXISTS; 0 outside */
    bool has_form, in_template, wants_separator;
    bool in_bare_aggregate;  /* which rasqal takes only in parentheses */
    bool in_call, in_filter; /* from FILTER or BIND up to its last parenthesis */
} scanner;

static void emit(scanner *self, const char *text)
{
    rm_put_format(&self->out->text, "%s ", text);
}

static void pass(scanner *self, const char *to)
{
    for (; self->at < to; self->at++) {
        if (*self->at == '\n') {
            rm_put_byte(&self->out->text, '\n');
            self->line++;
        }
    }
}

static void skip_space(scanner *self)
{
    while (*self->at == '#' || (*self->at && strchr(" \t\r\n", *self->at)))
        pass(self, self->at + (*self->at == '#' ? strcspn(self->at, "\r\n") : 1));
}

static rowmill_status wrong(const scanner *self, const char *expected, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_BAD_DATA, "expected %s at \"%s\"", expected,
                   rm_excerpt_of(rm_bytes(self->at, RM_MIN(strcspn(self->at, "\n"), 30))).text);
}

static bool in_expression(const scanner *self)
{
    return self->braces == 0 || self->in_call;
}

/* Moves the scratch text to the arena. */
static rowmill_status keep(scanner *self, rowmill_bytes *out, rowmill_error *err)
{
    RM_TRY(rm_buffer_check(&self->scratch, err));
    *out =
        rm_bytes(rm_arena_copy(self->arena, rm_buffer_bytes(&self->scratch)), self->scratch.size);
    self->scratch.size = 0;
    RM_NEED(out->data);
    return ROWMILL_OK;
}

static rowmill_status add_constant(scanner *self, rowmill_term term, rowmill_error *err)
{
    rm_skeleton *out = self->out;
    rowmill_bytes spelling;

    RM_TRY(rm_put_term(&self->scratch, &term, err));
    RM_TRY(keep(self, &spelling, err));
    skip_space(self);
    if (term.kind == ROWMILL_IRI && *self->at == '(' && in_expression(self))
        rm_put_format(&out->text, "<c:%zu>", out->constant_count);
    else
        rm_put_format(&out->text, self->wants_separator ? "\"%zu\" " : "?c%zu ",
                      out->constant_count);
    self->wants_separator = false;
    RM_PUSH(out->constants, out->constant_count, self->arena, spelling);
    return ROWMILL_OK;
}

static bool is_name_byte(char c)
{
    return isalnum((uint8_t)c) || c == '_' || (uint8_t)c >= 0x80;
}

/* Of a prefix, a blank node's label or, with its further characters, a local name. */
static const char *name_end(const char *at, bool is_local)
{
    const char *end = at;

    for (const char *start = at;; at++) {
        if (is_local && *at == '\\' && ispunct((uint8_t)at[1]))
            end = ++at + 1;
        else if (is_name_byte(*at) || (is_local && (*at == ':' || *at == '%')) ||
                 (at > start && *at == '-'))
            end = at + 1;
        else if (at == start || *at != '.')
            return end;
    }
}

/* The closing bracket, or NULL if this is no IRI. */
static const char *iri_end(const char *at)
{
    if (*at++ != '<')
        return NULL;
    while ((uint8_t)*at > ' ' && !strchr("<>\"{}|^`", *at))
        at++;
    return *at == '>' ? at : NULL;
}

static rowmill_status read_prefixed(scanner *self, rowmill_bytes *out, rowmill_error *err)
{
    const char *colon = name_end(self->at, false);
    const rowmill_bytes name = rm_bytes(self->at, (size_t)(colon - self->at));
    size_t p = self->prefix_count;

    if (*colon != ':')
        return wrong(self, "an IRI", err);
    while (p && !rm_equal(self->prefixes[p - 1].name, name))
        p--;
    if (p == 0)
        return rm_fail(err, ROWMILL_BAD_DATA, "the prefix \"%s:\" has not been declared",
                       rm_excerpt_of(name).text);
    rm_put_bytes(&self->scratch, self->prefixes[p - 1].iri);
    const char *end = name_end(colon + 1, true);
    for (self->at = colon + 1; self->at < end; self->at++)
        rm_put(&self->scratch, self->at += *self->at == '\\', 1);
    return keep(self, out, err);
}

static rowmill_status read_iri(scanner *self, rowmill_bytes *out, rowmill_error *err)
{
    skip_space(self);
    const char *end = iri_end(self->at);
    if (!end)
        return read_prefixed(self, out, err);
    if (!rm_put_unescaped(&self->scratch, rm_bytes(self->at + 1, (size_t)(end - self->at - 1))))
        return wrong(self, "valid escapes", err);
    self->at = end + 1;
    RM_TRY(keep(self, out, err));
    if (rm_iri_has_scheme(*out) || self->query->base.size == 0)
        return ROWMILL_OK;
    rm_put_resolved_iri(&self->scratch, self->query->base, *out);
    return keep(self, out, err);
}

static rowmill_status read_string(scanner *self, rowmill_error *err)
{
    const char quotes[] = {*self->at, *self->at, *self->at, '\0'};
    const size_t fence = strncmp(self->at, quotes, 3) == 0 ? 3 : 1;
    const char *start = self->at + fence, *end = start;
    rowmill_term term = {.kind = ROWMILL_LITERAL};

    for (; strncmp(end, quotes, fence) != 0; end += 1 + (*end == '\\'))
        if (end + 1 >= self->end || (fence == 1 && (*end == '\n' || *end == '\r')))
            return wrong(self, "a string with a closing quote", err);
    if (!rm_put_unescaped(&self->scratch, rm_bytes(start, (size_t)(end - start))))
        return wrong(self, "valid escapes", err);
    RM_TRY(keep(self, &term.text, err));
    pass(self, end + fence);
    skip_space(self);
    if (*self->at == '@') {
        for (term.language.data = ++self->at; isalnum((uint8_t)*self->at) || *self->at == '-';)
            self->at++;
        if ((term.language.size = (size_t)(self->at - term.language.data)) == 0)
            return wrong(self, "a language", err);
    } else if (strncmp(self->at, "^^", 2) == 0) {
        self->at += 2;
        RM_TRY(read_iri(self, &term.datatype, err));
    }
    return add_constant(self, term, err);
}

static const char *digits_end(const char *at)
{
    return at + strspn(at, "0123456789");
}

static const char *exponent_end(const char *at)
{
    if ((*at | 0x20) != 'e')
        return at;
    const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
    return rm_is_digit(*digits) ? digits_end(digits) : at;
}

/* In an expression, a sign is an operator. */
static bool starts_number(const scanner *self)
{
    const char *at = self->at + (!in_expression(self) && (*self->at == '+' || *self->at == '-'));

    return rm_is_digit(at[*at == '.']);
}

static rowmill_status read_number(scanner *self, rowmill_error *err)
{
    const char *start = self->at, *whole = digits_end(start + (*start == '+' || *start == '-'));
    const char *fraction =
        *whole == '.' && (rm_is_digit(whole[1]) || exponent_end(whole + 1) > whole + 1)
            ? digits_end(whole + 1)
            : whole;

    self->at = exponent_end(fraction);
    return add_constant(self,
                        rowmill_typed_literal(rm_bytes(start, (size_t)(self->at - start)),
                                              self->at > fraction ? ROWMILL_XSD "double"
                                              : fraction > whole  ? ROWMILL_XSD "decimal"
                                                                  : ROWMILL_XSD "integer"),
                        err);
}

rowmill_status rm_add_variable(rm_query *query, const char *name, rm_arena *arena,
                               rowmill_error *err)
{
    if (query->variable_count == RM_VARIABLES_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a query can have %d variables and blank nodes",
                       RM_VARIABLES_LIMIT);
    RM_PUSH(query->names, query->variable_count, arena, name);
    return ROWMILL_OK;
}

static rowmill_status read_variable(scanner *self, rowmill_error *err)
{
    rm_query *query = self->query;
    rowmill_bytes name = {++self->at, 0};
    uint32_t number = 0;

    while (is_name_byte(name.data[name.size]))
        name.size++;
    self->at += name.size;
    while (number < query->variable_count && !rm_equal(rm_text(query->names[number]), name))
        number++;
    rm_put_format(&self->out->text, "?v%u ", number);
    if (number < query->variable_count)
        return ROWMILL_OK;
    const char *copy = rm_arena_copy(self->arena, name);
    RM_NEED(copy);
    return rm_add_variable(query, copy, self->arena, err);
}

static rowmill_status read_prefix(scanner *self, rowmill_error *err)
{
    skip_space(self);
    prefix declared = {.name = {self->at, (size_t)(name_end(self->at, false) - self->at)}};
    if (self->at[declared.name.size] != ':')
        return wrong(self, "a prefix and a colon", err);
    self->at += declared.name.size + 1;
    RM_TRY(read_iri(self, &declared.iri, err));
    RM_PUSH(self->prefixes, self->prefix_count, self->arena, declared);
    return ROWMILL_OK;
}

static rowmill_status read_count(scanner *self, const char *clause, uint64_t *out,
                                 rowmill_error *err)
{
    skip_space(self);
    if (!rm_is_digit(*self->at))
        return wrong(self, "a number", err);
    *out = strtoull(self->at, NULL, 10);
    self->at = digits_end(self->at);
    emit(self, clause);
    return ROWMILL_OK;
}

static bool is_word(rowmill_bytes word, const char *keyword)
{
    return word.size == strlen(keyword) && strncasecmp(word.data, keyword, word.size) == 0;
}

static bool names_aggregate(rowmill_bytes word)
{
    static const char *const names[] = {"COUNT", "SUM",    "AVG",         "MIN",
                                        "MAX",   "SAMPLE", "GROUP_CONCAT"};

    for (size_t n = 0; n < RM_COUNT(names); n++)
        if (is_word(word, names[n]))
            return true;
    return false;
}

static bool accept_word(scanner *self, const char *keyword)
{
    const size_t size = strlen(keyword);

    skip_space(self);
    if (strncasecmp(self->at, keyword, size) != 0 || is_name_byte(self->at[size]) ||
        self->at[size] == ':')
        return false;
    self->at += size;
    return true;
}

static rowmill_status read_mark(scanner *self, rowmill_error *err);

static rowmill_status read_filter(scanner *self, rowmill_error *err)
{
    const bool is_negated = accept_word(self, "NOT");

    if (!accept_word(self, "EXISTS")) {
        self->in_call = self->in_filter = true;
        emit(self, "BIND(");
        return is_negated ? wrong(self, "EXISTS", err) : ROWMILL_OK;
    }
    skip_space(self);
    if (*self->at != '{')
        return wrong(self, "a pattern in braces", err);
    RM_TRY(read_mark(self, err));
    self->test_braces = self->test_braces ? self->test_braces : self->braces;
    rm_put_format(&self->out->text, "BIND(?g AS ?%c%u) ", is_negated ? 'n' : 'e', self->marks++);
    return ROWMILL_OK;
}

static rowmill_status read_word(scanner *self, rowmill_error *err)
{
    static const char *const lacking[] = {
        "FROM", "SERVICE", "GRAPH", "VALUES", "BINDINGS", "DESCRIBE", "INSERT", "DELETE",
        "LOAD", "CLEAR",   "DROP",  "CREATE", "ADD",      "MOVE",     "COPY",   "WITH",
        "RAND", "NOW",     "UUID",  "BNODE",  "TIMEZONE", "STRUUID"};
    rowmill_bytes word = {self->at, 0};

    while (is_name_byte(word.data[word.size]))
        word.size++;
    self->at += word.size;
    for (size_t w = 0; w < RM_COUNT(lacking); w++)
        if (is_word(word, lacking[w]))
            return rm_not_in_sparql(lacking[w], err);
    if (self->braces && is_word(word, "SELECT"))
        return rm_not_in_sparql("subqueries", err);
    if (is_word(word, "EXISTS"))
        return rm_not_in_sparql("EXISTS, other than straight after FILTER or FILTER NOT", err);
    if (self->test_braces && (is_word(word, "BIND") || is_word(word, "MINUS")))
        return rm_not_in_sparql("BIND or MINUS within EXISTS", err);
    if (!in_expression(self) && is_word(word, "FILTER"))
        return read_filter(self, err);
    if (!self->has_form && is_word(word, "PREFIX"))
        return read_prefix(self, err);
    if (!self->has_form && is_word(word, "BASE")) {
        RM_TRY(read_iri(self, &word, err));
        self->query->base = word;
        return rm_iri_has_scheme(word) ? ROWMILL_OK : wrong(self, "an absolute IRI before", err);
    }
    self->has_form = true;
    if (is_word(word, "LIMIT"))
        return read_count(self, "LIMIT 1", &self->query->limit, err);
    if (is_word(word, "OFFSET"))
        return read_count(self, "OFFSET 1", &self->query->offset, err);
    if (is_word(word, "true") || is_word(word, "false"))
        return add_constant(self,
                            rowmill_typed_literal(rm_text(word.size == 4 ? "true" : "false"),
                                                  ROWMILL_XSD "boolean"),
                            err);
    if (self->braces + self->brackets == 0 && (self->in_bare_aggregate = names_aggregate(word)))
        emit(self, "(");
    self->in_template |= is_word(word, "CONSTRUCT");
    self->wants_separator |= is_word(word, "SEPARATOR");
    self->in_call |= is_word(word, "BIND");
    rm_put_bytes(&self->out->text, word);
    emit(self, "");
    return ROWMILL_OK;
}

static rowmill_status read_mark(scanner *self, rowmill_error *err)
{
    static const char *const pairs[] = {"&&", "||", "!=", "<=", ">="};
    const char c = *self->at;
    size_t size = 1;

    if (!in_expression(self) && strchr("/|^*+!?", c))
        return rm_not_in_sparql("property paths", err);
    if (!c || !strchr("{}()[].,;=<>!&|+-*/", c))
        return wrong(self, "something else", err);
    for (size_t p = 0; p < RM_COUNT(pairs); p++)
        size += strncmp(self->at, pairs[p], 2) == 0;
    rm_put_format(&self->out->text, "%.*s ", (int)size, self->at);
    self->at += size;
    self->braces += (c == '{') - (c == '}' && self->braces);
    self->brackets += (c == '(' || c == '[') - ((c == ')' || c == ']') && self->brackets);
    if (self->braces + self->brackets > NESTING_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a query can nest brackets %d deep",
                       NESTING_LIMIT);
    if (c == '{' && !self->in_template)
        rm_put_format(&self->out->text, "BIND(?g AS ?g%u) ", self->marks++);
    self->in_template &= c != '}';
    self->test_braces = self->braces < self->test_braces ? 0 : self->test_braces;
    if (c == ')' && self->brackets == 0) {
        if (self->in_filter)
            rm_put_format(&self->out->text, "AS ?f%u) ", self->marks++);
        if (self->in_bare_aggregate)
            emit(self, ")");
        self->in_call = self->in_filter = self->in_bare_aggregate = false;
    }
    return ROWMILL_OK;
}

static rowmill_status read_token(scanner *self, rowmill_error *err)
{
    const char *at = self->at;
    rowmill_bytes iri;

    if ((*at == '?' || *at == '$') && is_name_byte(at[1]))
        return read_variable(self, err);
    if (*at == '"' || *at == '\'')
        return read_string(self, err);
    if (starts_number(self))
        return read_number(self, err);
    if (at[0] == '_' && at[1] == ':') {
        self->at = name_end(at + 2, false);
        /* rasqal's own labels start with bnodeid. */
        rm_put_text(&self->out->text, "_:x");
        rm_put_hex(&self->out->text, at + 2, (size_t)(self->at - at - 2));
        emit(self, "");
        return ROWMILL_OK;
    }
    if (!iri_end(at) && *name_end(at, false) != ':')
        return is_name_byte(*at) ? read_word(self, err) : read_mark(self, err);
    RM_TRY(read_iri(self, &iri, err));
    return add_constant(self, rowmill_iri_of(iri), err);
}

rowmill_status rm_make_skeleton(rowmill_bytes text, rm_arena *arena, rm_query *query,
                                rm_skeleton *out, rowmill_error *err)
{
    scanner self = {.arena = arena, .query = query, .out = out, .line = 1};
    rowmill_status status = ROWMILL_OK;

    if (text.size > RM_QUERY_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a query can be %zu MiB long",
                       RM_QUERY_LIMIT / RM_MIB);
    if (!rm_utf8_valid(text))
        return rm_fail(err, ROWMILL_BAD_DATA, "the query is not UTF-8");
    RM_NEED(self.at = rm_arena_copy(arena, text));
    self.end = self.at + text.size;
    for (size_t tokens = 0; status == ROWMILL_OK && (skip_space(&self), self.at < self.end);
         tokens++)
        status = tokens < TOKENS_LIMIT
                     ? read_token(&self, err)
                     : rm_fail(err, ROWMILL_UNSUPPORTED, "a query can have %d words and marks",
                               TOKENS_LIMIT);
    rm_buffer_free(&self.scratch);
    rm_put_byte(&out->text, 0);
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "line %u of the query: ", self.line);
    return status == ROWMILL_OK ? rm_buffer_check(&out->text, err) : status;
}

int rm_put_level(rm_buffer *out, const rm_skeleton *skeleton, size_t offset)
{
    const char *text = skeleton->text.data;
    size_t depth = 0;
    int lines = 0;

    for (size_t at = 0; at < offset; at++)
        lines += text[at] == '\n';
    rm_put_text(out, offset ? "ASK " : "");
    for (size_t at = offset; text[at] && (!offset || at == offset || depth); at++) {
        depth -= text[at] == '}' && depth;
        if (depth < 2 || text[at] == '\n')
            rm_put_byte(out, (uint8_t)text[at]);
        /* With one member, rasqal would dissolve the group. */
        if (text[at] == '{' && ++depth == 2)
            rm_put_format(out, " BIND(?g AS ?gh%zu) BIND(?g AS ?h%zu) ", at, at);
    }
    rm_put_byte(out, 0);
    return lines;
}
