/* Has rasqal parse a query's skeleton, and copies the tree that it makes. */
#include "base/library.h"
#include "sparql/skeleton.h"

#include <pthread.h>
#include <stdlib.h>

/* LeakSanitizer's, where that is linked in. */
void pause_leak_check(void) __asm__("__lsan_disable") __attribute__((weak, visibility("default")));
void resume_leak_check(void) __asm__("__lsan_enable") __attribute__((weak, visibility("default")));

#define LIBRARY "librasqal.so.3"

#define DEPTH_LIMIT 256

#define FUNCTIONS(X)                                       \
    X(rasqal_new_world)                                    \
    X(rasqal_world_open)                                   \
    X(rasqal_world_set_log_handler)                        \
    X(rasqal_world_set_warning_level)                      \
    X(rasqal_world_get_raptor)                             \
    X(rasqal_new_query)                                    \
    X(rasqal_query_prepare)                                \
    X(rasqal_free_query)                                   \
    X(rasqal_query_get_verb)                               \
    X(rasqal_query_get_wildcard)                           \
    X(rasqal_query_get_distinct)                           \
    X(rasqal_query_get_bound_variable_sequence)            \
    X(rasqal_query_get_group_conditions_sequence)          \
    X(rasqal_query_get_having_conditions_sequence)         \
    X(rasqal_query_get_order_conditions_sequence)          \
    X(rasqal_query_get_construct_triples_sequence)         \
    X(rasqal_query_get_query_graph_pattern)                \
    X(rasqal_graph_pattern_get_operator)                   \
    X(rasqal_graph_pattern_get_sub_graph_pattern_sequence) \
    X(rasqal_graph_pattern_get_triple)                     \
    X(rasqal_graph_pattern_get_variable)                   \
    X(rasqal_graph_pattern_get_filter_expression)          \
    X(raptor_sequence_get_at)                              \
    X(raptor_new_uri)                                      \
    X(raptor_uri_as_string)

/* rasqal is not safe for threads, so they take turns with one world, which is never freed. */
static struct {
    FUNCTIONS(RM_SYMBOL_FIELD)
    pthread_mutex_t mutex;
    rasqal_world *world;
    raptor_uri *base;
    rowmill_error complaint;
    int lines_before; /* the text that is being parsed */
} rasqal = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void take_complaint(void *context, raptor_log_message *message)
{
    /* It would name the stand-ins of the skeleton. */
    const char *token = strstr(message->text, "unexpected "),
               *expecting = strstr(message->text, ", expecting");

    (void)context;
    if (message->level < RAPTOR_LOG_LEVEL_ERROR || rasqal.complaint.status != ROWMILL_OK)
        return;
    if (token && (strstr(token, "unexpected '?'") || strstr(token, "unexpected BIND")))
        rm_error_set(&rasqal.complaint, ROWMILL_BAD_DATA, "syntax error%s",
                     expecting ? expecting : "");
    else
        rm_error_set(&rasqal.complaint, ROWMILL_BAD_DATA, "%s",
                     rm_excerpt_of(rm_text(message->text)).text);
    if (message->locator && message->locator->line > 0)
        rm_error_prefix(&rasqal.complaint,
                        "line %d of the query: ", rasqal.lines_before + message->locator->line);
}

static rowmill_status load_library(rowmill_error *err)
{
#define SYMBOL(name) RM_SYMBOL_IN(rasqal, name)
    static const rm_symbol symbols[] = {FUNCTIONS(SYMBOL)};

    if (rm_library_load(LIBRARY, symbols, RM_COUNT(symbols), err) != ROWMILL_OK) {
        rm_error_prefix(err, "SPARQL needs the package librasqal3: ");
        return err->status;
    }
    RM_NEED((rasqal.world = rasqal.rasqal_new_world()) &&
            rasqal.rasqal_world_open(rasqal.world) == 0);
    rasqal.rasqal_world_set_log_handler(rasqal.world, NULL, take_complaint);
    rasqal.rasqal_world_set_warning_level(rasqal.world, 0);
    RM_NEED(rasqal.base = rasqal.raptor_new_uri(rasqal.rasqal_world_get_raptor(rasqal.world),
                                                (const unsigned char *)"c:"));
    return ROWMILL_OK;
}

typedef struct copier {
    rm_arena *arena;
    rm_query *query;
    rm_skeleton skeleton;
    const char *blanks[RM_VARIABLES_LIMIT]; /* rasqal's labels, which it never makes twice */
    size_t pattern_count, depth;
    bool allows_aggregates;
} copier;

/* NULL past the end. */
static void *item_at(raptor_sequence *sequence, size_t index)
{
    return sequence ? rasqal.raptor_sequence_get_at(sequence, (int)index) : NULL;
}

static rowmill_status copy_constant(const copier *self, const unsigned char *digits,
                                    rowmill_bytes *out, rowmill_error *err)
{
    const size_t number = strtoul((const char *)digits, NULL, 10);

    if (number >= self->skeleton.constant_count)
        return rm_fail(err, ROWMILL_BAD_DATA, "the query has a term where none can be");
    *out = self->skeleton.constants[number];
    return ROWMILL_OK;
}

static rowmill_status copy_variable(copier *self, const rasqal_variable *variable, uint32_t *out,
                                    rowmill_error *err)
{
    const char *name = (const char *)variable->name;

    if (variable->type != RASQAL_VARIABLE_TYPE_ANONYMOUS) {
        *out = (uint32_t)strtoul(name + 1, NULL, 10);
        return name[0] == 'v' ? ROWMILL_OK
                              : rm_fail(err, ROWMILL_BAD_DATA,
                                        "the query has a term where a variable must be");
    }
    for (*out = 0; *out < self->query->variable_count; ++*out)
        if (self->blanks[*out] && strcmp(self->blanks[*out], name) == 0)
            return ROWMILL_OK;
    RM_TRY(rm_add_variable(self->query, NULL, self->arena, err));
    RM_NEED(self->blanks[*out] = rm_arena_copy(self->arena, rm_text(name)));
    return ROWMILL_OK;
}

static rowmill_status copy_place(copier *self, const rasqal_literal *literal, rm_place *out,
                                 rowmill_error *err)
{
    *out = (rm_place){.variable = RM_NO_VARIABLE};
    if (literal->type == RASQAL_LITERAL_VARIABLE) {
        const rasqal_variable *variable = literal->value.variable;
        return variable->name[0] == 'c'
                   ? copy_constant(self, variable->name + 1, &out->constant, err)
                   : copy_variable(self, variable, &out->variable, err);
    }
    /* What is left is of rasqal's making: for `a`, a list, or a blank node in a template. */
    if (literal->type != RASQAL_LITERAL_URI && literal->type != RASQAL_LITERAL_BLANK)
        return rm_not_in_sparql("an expression without any argument", err);
    const char *text =
        literal->type == RASQAL_LITERAL_URI
            ? rm_arena_printf(self->arena, "<%s>", rasqal.raptor_uri_as_string(literal->value.uri))
            : rm_arena_printf(self->arena, "_:%s", literal->string);
    RM_NEED(text);
    out->constant = rm_text(text);
    return ROWMILL_OK;
}

static rowmill_status copy_cast(const copier *self, const rasqal_expression *from,
                                rm_expression *out, rowmill_error *err)
{
    static const char *const types[] = {"string", "integer", "decimal",  "double",
                                        "float",  "boolean", "dateTime", "date"};
    rowmill_bytes *name = &out->place.constant;
    char text[sizeof(rm_excerpt) + 64];

    RM_TRY(copy_constant(self, rasqal.raptor_uri_as_string(from->name) + strlen("c:"), name, err));
    out->op = RASQAL_EXPR_CAST;
    for (size_t t = 0; t < RM_COUNT(types) && out->count == 1; t++) {
        snprintf(text, sizeof text, "<" ROWMILL_XSD "%s>", types[t]);
        if (rm_equal(*name, rm_text(text)))
            return ROWMILL_OK;
    }
    snprintf(text, sizeof text, "the function %s", rm_excerpt_of(*name).text);
    return rm_not_in_sparql(text, err);
}

static rowmill_status copy_expression(copier *self, const rasqal_expression *from,
                                      rm_expression *out, rowmill_error *err);

static rowmill_status add_argument(copier *self, const rasqal_expression *from, rm_expression *to,
                                   rowmill_error *err)
{
    rm_expression argument;

    if (!from || from->op == RASQAL_EXPR_VARSTAR)
        return ROWMILL_OK;
    if (++self->depth > DEPTH_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "an expression can chain %d operators; IN takes longer lists", DEPTH_LIMIT);
    RM_TRY(copy_expression(self, from, &argument, err));
    self->depth--;
    to->variables |= argument.variables;
    RM_PUSH(to->arguments, to->count, self->arena, argument);
    return ROWMILL_OK;
}

static rowmill_status add_aggregate(copier *self, const rasqal_expression *from, rm_expression *out,
                                    rowmill_error *err)
{
    rm_query *query = self->query;

    if (!self->allows_aggregates || out->count > 1)
        return rm_fail(
            err, ROWMILL_BAD_DATA,
            "an aggregate takes one argument, and belongs in SELECT, HAVING or ORDER BY");
    out->place.constant = rm_text("\" \"");
    if (from->literal)
        RM_TRY(copy_constant(self, from->literal->string, &out->place.constant, err));
    out->is_distinct = from->flags & RASQAL_EXPR_FLAG_DISTINCT;
    out->number = (uint32_t)query->aggregate_count;
    out->variables = 0;
    RM_PUSH(query->aggregates, query->aggregate_count, self->arena, *out);
    return ROWMILL_OK;
}

static rowmill_status copy_expression(copier *self, const rasqal_expression *from,
                                      rm_expression *out, rowmill_error *err)
{
    const rasqal_expression *const fixed[] = {from->arg1, from->arg2, from->arg3, from->arg4};
    const bool allowed_aggregates = self->allows_aggregates;
    const rasqal_op op = from->op;

    *out = (rm_expression){op, .place.variable = RM_NO_VARIABLE};
    if (op == RASQAL_EXPR_LITERAL) {
        RM_TRY(copy_place(self, from->literal, &out->place, err));
        out->variables = rm_variable_bit(out->place.variable);
        return ROWMILL_OK;
    }
    if (op == RASQAL_EXPR_SHA224 || op == RASQAL_EXPR_CAST ||
        (op >= RASQAL_EXPR_CURRENT_DATETIME && op <= RASQAL_EXPR_TO_UNIXTIME))
        return rm_not_in_sparql("rasqal's own functions", err);
    self->allows_aggregates &= !rm_is_aggregate(op);
    for (size_t a = 0; a < RM_COUNT(fixed); a++)
        RM_TRY(add_argument(self, fixed[a], out, err));
    for (size_t a = 0; item_at(from->args, a); a++)
        RM_TRY(add_argument(self, item_at(from->args, a), out, err));
    self->allows_aggregates = allowed_aggregates;
    if (op == RASQAL_EXPR_REGEX || op == RASQAL_EXPR_REPLACE)
        out->number = self->query->regex_count++;
    return op == RASQAL_EXPR_FUNCTION ? copy_cast(self, from, out, err)
           : rm_is_aggregate(op)      ? add_aggregate(self, from, out, err)
                                      : ROWMILL_OK;
}

static rowmill_status add_expression(copier *self, const rasqal_expression *from,
                                     rm_expression **list, size_t *count, rowmill_error *err)
{
    rm_expression copy;

    RM_TRY(copy_expression(self, from, &copy, err));
    RM_PUSH(*list, *count, self->arena, copy);
    return ROWMILL_OK;
}

static rowmill_status copy_triple(copier *self, const rasqal_triple *from, rm_pattern *out,
                                  rowmill_error *err)
{
    const rasqal_literal *const places[] = {from->subject, from->predicate, from->object};

    *out = (rm_pattern){.kind = RM_TRIPLE_PATTERN};
    for (size_t p = 0; p < RM_TRIPLE_WIDTH; p++)
        RM_TRY(copy_place(self, places[p], &out->places[p], err));
    return ROWMILL_OK;
}

static rasqal_graph_pattern *member_at(rasqal_graph_pattern *pattern, size_t index)
{
    return item_at(rasqal.rasqal_graph_pattern_get_sub_graph_pattern_sequence(pattern), index);
}

static rowmill_status add_member(copier *self, rm_pattern *member, rm_pattern *group,
                                 rowmill_error *err)
{
    if (++self->pattern_count > RM_PATTERNS_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a query can have %d patterns", RM_PATTERNS_LIMIT);
    if (member->kind == RM_TRIPLE_PATTERN)
        member->cursor = self->query->cursor_count++;
    if (member->kind == RM_EXISTS_PATTERN || member->kind == RM_NOT_EXISTS_PATTERN)
        RM_PUSH(group->tests, group->test_count, self->arena, *member);
    else
        RM_PUSH(group->members, group->member_count, self->arena, *member);
    return ROWMILL_OK;
}

static rowmill_status copy_level(copier *self, size_t offset, rm_pattern *group,
                                 rowmill_error *err);

static rowmill_status copy_let(copier *self, rasqal_graph_pattern *from, rm_pattern *group,
                               rowmill_error *err)
{
    const rasqal_variable *variable = rasqal.rasqal_graph_pattern_get_variable(from);
    const rasqal_expression *expression = rasqal.rasqal_graph_pattern_get_filter_expression(from);
    rm_pattern bind = {.kind = RM_BIND_PATTERN}, *holder = variable->name[0] == 'f' ? group : &bind;

    if (variable->name[0] == 'h')
        return copy_level(self, strtoul((const char *)variable->name + 1, NULL, 10), group, err);
    if (variable->name[0] == 'e' || variable->name[0] == 'n') {
        if (group->kind != RM_GROUP_PATTERN || group == &self->query->where)
            return rm_fail(err, ROWMILL_BAD_DATA, "the query has a FILTER where a group must be");
        group->kind = variable->name[0] == 'e' ? RM_EXISTS_PATTERN : RM_NOT_EXISTS_PATTERN;
    }
    if (strchr("gen", variable->name[0]))
        return ROWMILL_OK;
    RM_TRY(add_expression(self, expression, &holder->expressions, &holder->expression_count, err));
    if (holder == group)
        return ROWMILL_OK;
    RM_TRY(copy_variable(self, variable, &bind.places->variable, err));
    return add_member(self, &bind, group, err);
}

static rowmill_status copy_member(copier *self, rasqal_graph_pattern *from, rm_pattern *group,
                                  rowmill_error *err);

/* Adds what a group holds. rasqal wraps the group of an OPTIONAL or MINUS, and unwraps one that
 * has a single member. */
static rowmill_status copy_group(copier *self, rasqal_graph_pattern *from, rm_pattern *group,
                                 rowmill_error *err)
{
    const rasqal_graph_pattern_operator op = rasqal.rasqal_graph_pattern_get_operator(from);

    if (op == RASQAL_GRAPH_PATTERN_OPERATOR_LET || op == RASQAL_GRAPH_PATTERN_OPERATOR_BASIC)
        return copy_member(self, from, group, err);
    if (member_at(from, 0) && !member_at(from, 1))
        return copy_group(self, member_at(from, 0), group, err);
    for (size_t m = 0; member_at(from, m); m++)
        RM_TRY(copy_member(self, member_at(from, m), group, err));
    return ROWMILL_OK;
}

static rowmill_status copy_member(copier *self, rasqal_graph_pattern *from, rm_pattern *group,
                                  rowmill_error *err)
{
    rm_pattern member = {.kind = RM_GROUP_PATTERN};
    const rasqal_triple *triple;

    switch (rasqal.rasqal_graph_pattern_get_operator(from)) {
    case RASQAL_GRAPH_PATTERN_OPERATOR_LET:
        return copy_let(self, from, group, err);
    case RASQAL_GRAPH_PATTERN_OPERATOR_BASIC:
        for (int t = 0; (triple = rasqal.rasqal_graph_pattern_get_triple(from, t)); t++) {
            RM_TRY(copy_triple(self, triple, &member, err));
            RM_TRY(add_member(self, &member, group, err));
        }
        return ROWMILL_OK;
    case RASQAL_GRAPH_PATTERN_OPERATOR_UNION:
        member.kind = RM_UNION_PATTERN;
        for (size_t m = 0; member_at(from, m); m++) {
            rm_pattern branch = {.kind = RM_GROUP_PATTERN};
            RM_TRY(copy_group(self, member_at(from, m), &branch, err));
            RM_TRY(add_member(self, &branch, &member, err));
        }
        if (member.test_count)
            return rm_fail(err, ROWMILL_BAD_DATA, "the query has a FILTER as a side of a UNION");
        return add_member(self, &member, group, err);
    case RASQAL_GRAPH_PATTERN_OPERATOR_OPTIONAL:
        member.kind = RM_OPTIONAL_PATTERN;
        break;
    case RASQAL_GRAPH_PATTERN_OPERATOR_MINUS:
        member.kind = RM_MINUS_PATTERN;
        break;
    case RASQAL_GRAPH_PATTERN_OPERATOR_GROUP:
        break;
    default:
        return rm_not_in_sparql("rasqal's own patterns", err);
    }
    RM_TRY(copy_group(self, from, &member, err));
    return add_member(self, &member, group, err);
}

static rowmill_status copy_assignment(copier *self, const rasqal_variable *variable,
                                      const rasqal_expression *expression, rm_assignment *out,
                                      rowmill_error *err)
{
    rm_expression *copy;

    *out = (rm_assignment){.variable = RM_NO_VARIABLE};
    if (variable)
        RM_TRY(copy_variable(self, variable, &out->variable, err));
    if (!expression)
        return ROWMILL_OK;
    RM_NEW(copy, self->arena, 1);
    out->expression = copy;
    return copy_expression(self, expression, copy, err);
}

/* rasqal keeps what is assigned with AS in the variable, be that in GROUP BY or in SELECT. */
static rowmill_status copy_keys(copier *self, raptor_sequence *keys, rowmill_error *err)
{
    rm_query *query = self->query;
    const rasqal_expression *from;
    rm_assignment key;

    while ((from = item_at(keys, query->key_count))) {
        const rasqal_variable *variable = from->op == RASQAL_EXPR_LITERAL &&
                                                  from->literal->type == RASQAL_LITERAL_VARIABLE &&
                                                  from->literal->value.variable->name[0] == 'v'
                                              ? from->literal->value.variable
                                              : NULL;
        RM_TRY(copy_assignment(self, variable, variable ? variable->expression : from, &key, err));
        RM_PUSH(query->keys, query->key_count, self->arena, key);
    }
    return ROWMILL_OK;
}

static rowmill_status copy_columns(copier *self, rasqal_query *from, rowmill_error *err)
{
    raptor_sequence *selected = rasqal.rasqal_query_get_bound_variable_sequence(from);
    const bool wants_all =
        self->query->form == RM_CONSTRUCT || rasqal.rasqal_query_get_wildcard(from);
    rm_query *query = self->query;
    const rasqal_variable *variable;
    rm_assignment column;

    for (uint32_t v = 0; wants_all && v < query->variable_count; v++)
        if ((query->names[v] || query->form == RM_CONSTRUCT) &&
            (query->where.possible & rm_variable_bit(v)))
            RM_PUSH(query->columns, query->column_count, self->arena, ((rm_assignment){v, NULL}));
    while (!wants_all && (variable = item_at(selected, query->column_count))) {
        RM_TRY(copy_assignment(self, variable, variable->expression, &column, err));
        for (size_t k = 0; k < query->key_count; k++)
            if (query->keys[k].variable == column.variable)
                column.expression = NULL;
        RM_PUSH(query->columns, query->column_count, self->arena, column);
    }
    return ROWMILL_OK;
}

static rowmill_status copy_list(copier *self, raptor_sequence *from, rm_expression **list,
                                size_t *count, rowmill_error *err)
{
    while (item_at(from, *count))
        RM_TRY(add_expression(self, item_at(from, *count), list, count, err));
    return ROWMILL_OK;
}

static rowmill_status copy_query(copier *self, rasqal_query *from, rowmill_error *err)
{
    raptor_sequence *template = rasqal.rasqal_query_get_construct_triples_sequence(from);
    rasqal_graph_pattern *where = rasqal.rasqal_query_get_query_graph_pattern(from);
    const rasqal_query_verb verb = rasqal.rasqal_query_get_verb(from);
    rm_query *query = self->query;
    rm_pattern triple;

    if (!where || (verb != RASQAL_QUERY_VERB_SELECT && verb != RASQAL_QUERY_VERB_ASK &&
                   verb != RASQAL_QUERY_VERB_CONSTRUCT))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "a query is a SELECT, ASK or CONSTRUCT, with a pattern in braces");
    query->form = verb == RASQAL_QUERY_VERB_SELECT ? RM_SELECT
                  : verb == RASQAL_QUERY_VERB_ASK  ? RM_ASK
                                                   : RM_CONSTRUCT;
    query->is_distinct = query->form == RM_SELECT && rasqal.rasqal_query_get_distinct(from);
    RM_TRY(copy_group(self, where, &query->where, err));
    RM_TRY(rm_plan_pattern(query, &query->where, err));
    while (item_at(template, query->template_count)) {
        RM_TRY(copy_triple(self, item_at(template, query->template_count), &triple, err));
        RM_PUSH(query->template, query->template_count, self->arena, triple);
    }
    RM_TRY(copy_keys(self, rasqal.rasqal_query_get_group_conditions_sequence(from), err));
    self->allows_aggregates = true;
    if (query->form != RM_ASK)
        RM_TRY(copy_columns(self, from, err));
    RM_TRY(copy_list(self, rasqal.rasqal_query_get_having_conditions_sequence(from), &query->having,
                     &query->having_count, err));
    RM_TRY(copy_list(self, rasqal.rasqal_query_get_order_conditions_sequence(from), &query->order,
                     &query->order_count, err));
    return rm_check_scopes(query, err);
}

/* rasqal loses the label of each blank node in a pattern, of which a leak checker need not tell. */
static bool prepare(rasqal_query *query, const char *text)
{
    if (pause_leak_check)
        pause_leak_check();
    const int failed = rasqal.rasqal_query_prepare(query, (const unsigned char *)text, rasqal.base);
    if (resume_leak_check)
        resume_leak_check();
    return !failed;
}

static rowmill_status parse(rasqal_query *parsed, const rm_buffer *text, rowmill_error *err)
{
    RM_NEED(parsed && !text->failed);
    rasqal.complaint.status = ROWMILL_OK;
    const bool failed = !prepare(parsed, text->data);
    if (rasqal.complaint.status != ROWMILL_OK)
        return (*err = rasqal.complaint).status;
    return failed ? rm_fail(err, ROWMILL_BAD_DATA, "the query cannot be parsed") : ROWMILL_OK;
}

/* The group at that place in the skeleton, or with 0 and NULL the whole query. */
static rowmill_status copy_level(copier *self, size_t offset, rm_pattern *group, rowmill_error *err)
{
    rasqal_query *parsed = rasqal.rasqal_new_query(rasqal.world, "sparql11-query", NULL);
    rm_buffer text = {0};

    rasqal.lines_before = rm_put_level(&text, &self->skeleton, offset);
    rowmill_status status = parse(parsed, &text, err);
    rm_buffer_free(&text);
    if (status == ROWMILL_OK)
        status = group ? copy_group(self, rasqal.rasqal_query_get_query_graph_pattern(parsed),
                                    group, err)
                       : copy_query(self, parsed, err);
    if (parsed)
        rasqal.rasqal_free_query(parsed);
    return status;
}

rowmill_status rm_parse_query(rowmill_bytes text, rm_arena *arena, rm_query *out,
                              rowmill_error *err)
{
    copier self = {.arena = arena, .query = out};

    *out = (rm_query){.where.kind = RM_GROUP_PATTERN, .limit = UINT64_MAX};
    rowmill_status status = rm_make_skeleton(text, arena, out, &self.skeleton, err);
    if (status == ROWMILL_OK) {
        pthread_mutex_lock(&rasqal.mutex);
        if (rasqal.base || (status = load_library(err)) == ROWMILL_OK)
            status = copy_level(&self, 0, NULL, err);
        pthread_mutex_unlock(&rasqal.mutex);
    }
    rm_buffer_free(&self.skeleton.text);
    return status;
}
