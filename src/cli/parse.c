/* Reads the command line, and gives out what was in it. */
#include "cli/command.h"

#include "base/names.h"
#include "base/number.h"

#include <inttypes.h>
#include <strings.h>

/* What a word of other tools is called here, or NULL. */
static const char *own_word(const char *typed)
{
    static const char *const pairs[][2] = {{"tables", "ls"},
                                           {"list", "ls"},
                                           {"version", "--version"},
                                           {"--limit", "max-rows"},
                                           {"--head", "max-rows"}};

    for (size_t p = 0; p < RM_COUNT(pairs); p++)
        if (strcmp(pairs[p][0], typed) == 0)
            return pairs[p][1];
    return NULL;
}

rowmill_status rm_find_command(const char *name, const rm_command **out, rowmill_error *err)
{
    rm_suggestion suggestion = {.typed = name};

    for (size_t i = 0; rm_command_at(i); i++) {
        const rm_command *command = rm_command_at(i);
        if (strcmp(command->name, name) == 0) {
            *out = command;
            return ROWMILL_OK;
        }
        rm_suggestion_offer(&suggestion, command->name);
    }
    rm_error_set(err, ROWMILL_INVALID, "no command \"%s\"", rm_excerpt_of(rm_text(name)).text);
    if (own_word(name))
        rm_error_append(err, "; did you mean \"%s\"?", own_word(name));
    else if (!rm_suggestion_append(&suggestion, err))
        rm_error_append(err, "; `rowmill --help` lists them");
    return ROWMILL_INVALID;
}

static const rm_option *find_option(const rm_command *command, const char *name,
                                    rm_suggestion *suggestion)
{
    for (size_t list = 0; list <= (command ? RM_OPTION_LISTS : 0); list++) {
        for (const rm_option *option = list ? command->options[list - 1] : rm_common_options;
             option && option->name; option++) {
            if (strcmp(option->name, name) == 0)
                return option;
            if (suggestion && option->help)
                rm_suggestion_offer(suggestion, option->name);
        }
    }
    return NULL;
}

bool rm_has_option(const rm_command *command, const char *name)
{
    return find_option(command, name, NULL) != NULL;
}

/* Negative numbers, and "-" for standard input, are arguments. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !rm_is_digit(word[1]);
}

static rowmill_status no_such_option(const rm_call *call, const char *word, const char *name,
                                     rowmill_error *err)
{
    rm_suggestion suggestion = {.typed = name};
    const char *own = own_word(rm_path_of("--%s", name).text);

    name = own && rm_has_option(call->command, own) ? own : name;
    const bool exact = find_option(call->command, name, &suggestion) != NULL;

    rm_error_set(err, ROWMILL_INVALID, "%s%sno option \"%s\"",
                 call->command ? call->command->name : "", call->command ? " has " : "",
                 rm_excerpt_of(rm_bytes(word, strcspn(word, "="))).text);
    if (exact || suggestion.best)
        rm_error_append(err, "; did you mean \"--%s\"?", exact ? name : suggestion.best);
    else
        rm_error_append(err, "; `rowmill %s%s--help` lists them",
                        call->command ? call->command->name : "", call->command ? " " : "");
    return ROWMILL_INVALID;
}

/* Takes the option at words[*at], and its value if that is the next word. */
static rowmill_status take_option(rm_call *call, char **words, int *at, rowmill_error *err)
{
    const char *word =
                   strcmp(words[*at], "-h") == 0 ? "--help"
                   : strcmp(words[*at], "-c") == 0 && rm_has_option(call->command, "config-file")
                       ? "--config-file"
                       : words[*at],
               *equals = strchr(word, '=');
    const char *start = word + strspn(word, "-"),
               *name = rm_arena_copy(&call->arena, rm_bytes(start, strcspn(start, "=")));
    bool on;

    RM_NEED(name);
    rm_given given = {start == word + 2 ? find_option(call->command, name, NULL) : NULL,
                      equals ? equals + 1 : "true"};
    if (!given.option)
        return no_such_option(call, word, name, err);
    if (given.option->value && !equals) {
        given.value = words[++*at];
        if (!given.value || rm_starts_with(rm_text(given.value), rm_text("--")))
            return rm_fail(err, ROWMILL_INVALID, "--%s needs a value, as in --%s=%s", name, name,
                           given.option->value);
    }
    if (!given.option->value && !rm_parse_boolean(rm_text(given.value), &on))
        return rm_fail(err, ROWMILL_INVALID, "--%s takes no value but true or false", name);
    if (given.option->value && !given.option->repeats && rm_flag(call, name))
        return rm_fail(err, ROWMILL_INVALID, "--%s is given twice", name);
    RM_PUSH(call->given, call->given_count, &call->arena, given);
    return ROWMILL_OK;
}

/* Hadoop's -Dkey=value or -D key=value, for a command that has the option "D". */
static rowmill_status take_definition(rm_call *call, char **words, int *at, rowmill_error *err)
{
    const char *rest = words[*at] + strlen("-D");
    const rm_given given = {find_option(call->command, "D", NULL), *rest ? rest : words[++*at]};

    if (!given.value)
        return rm_fail(err, ROWMILL_INVALID, "-D needs a value, as in -DKEY=VALUE");
    RM_PUSH(call->given, call->given_count, &call->arena, given);
    return ROWMILL_OK;
}

/* The first word that is neither an option nor the value of one; `argc` if there is none. */
static int find_command_word(int argc, char **argv)
{
    int at = 1;

    for (; at < argc && is_flag(argv[at]); at++) {
        const rm_option *option = find_option(NULL, argv[at] + strspn(argv[at], "-"), NULL);
        for (int list = 0; list < 2; list++)
            for (const rm_option *job = list ? rm_engine_options : rm_job_options;
                 !option && job->name; job++)
                option = strcmp(job->name, argv[at] + strspn(argv[at], "-")) == 0 ? job : NULL;
        at += option && option->value;
    }
    return RM_MIN(at, argc);
}

rowmill_status rm_call_parse(rm_call *call, int argc, char **argv, rowmill_error *err)
{
    const int command_at = find_command_word(argc, argv);
    bool only_arguments = false;

    call->words = (rm_texts){(const char **)argv, (size_t)argc};

    if (command_at < argc)
        RM_TRY(rm_find_command(argv[command_at], &call->command, err));
    for (int at = 1; at < argc; at++) {
        if (at == command_at)
            continue;
        if (only_arguments || !is_flag(argv[at]))
            RM_PUSH(call->arguments.items, call->arguments.count, &call->arena, argv[at]);
        else if (argv[at][1] == 'D' && find_option(call->command, "D", NULL))
            RM_TRY(take_definition(call, argv, &at, err));
        else if (!(only_arguments = strcmp(argv[at], "--") == 0))
            RM_TRY(take_option(call, argv, &at, err));
    }
    const rm_command *command = call->command;
    if (!command || rm_switch(call, "help"))
        return ROWMILL_OK;
    if (call->arguments.count > command->most_arguments)
        return rm_fail(err, ROWMILL_INVALID,
                       "\"%s\" is one argument too many; usage: rowmill %s %s",
                       rm_excerpt_of(rm_text(call->arguments.items[command->most_arguments])).text,
                       command->name, command->arguments);
    if (call->arguments.count < command->fewest_arguments)
        return rm_fail(err, ROWMILL_INVALID, "an argument is missing; usage: rowmill %s %s",
                       command->name, command->arguments);
    return ROWMILL_OK;
}

const char *rm_flag(const rm_call *call, const char *name)
{
    for (size_t i = call->given_count; i-- > 0;)
        if (strcmp(call->given[i].option->name, name) == 0)
            return call->given[i].value;
    return NULL;
}

bool rm_switch(const rm_call *call, const char *name)
{
    const char *value = rm_flag(call, name);

    return value && strcasecmp(value, "true") == 0;
}

rowmill_status rm_flag_required(const rm_call *call, const char *name, const char **value,
                                rowmill_error *err)
{
    if ((*value = rm_flag(call, name)))
        return ROWMILL_OK;
    return rm_fail(err, ROWMILL_INVALID, "%s needs --%s=%s", call->command->name, name,
                   find_option(call->command, name, NULL)->value);
}

static rowmill_status split_list(rm_call *call, const char *name, const char *list, rm_texts *out,
                                 rowmill_error *err)
{
    for (const char *at = list;; at++) {
        bool quoted = false;
        size_t size = 0;
        char *item;

        RM_NEW(item, &call->arena, strlen(at) + 1);
        for (at += strspn(at, " "); *at && (quoted || *at != ','); at++) {
            if (*at == '"' && !(quoted && at[1] == '"'))
                quoted = !quoted;
            else
                item[size++] = *(at += *at == '"');
        }
        while (size && item[size - 1] == ' ')
            size--;
        if (size == 0 || quoted)
            return rm_fail(err, ROWMILL_INVALID, "--%s=%s has %s", name,
                           rm_excerpt_of(rm_text(list)).text,
                           quoted ? "a quote that is never closed" : "an empty item");
        item[size] = '\0';
        rm_arena_shrink(&call->arena, item, size + 1);
        RM_PUSH(out->items, out->count, &call->arena, item);
        if (!*at)
            return ROWMILL_OK;
    }
}

rowmill_status rm_flag_list(rm_call *call, const char *name, bool split, rm_texts *out,
                            rowmill_error *err)
{
    *out = (rm_texts){0};
    for (const rm_given *given = call->given; given && given < call->given + call->given_count;
         given++) {
        if (strcmp(given->option->name, name) != 0)
            continue;
        if (split)
            RM_TRY(split_list(call, name, given->value, out, err));
        else
            RM_PUSH(out->items, out->count, &call->arena, given->value);
    }
    return ROWMILL_OK;
}

rowmill_status rm_flag_number(const rm_call *call, const char *name, int64_t least, int64_t most,
                              int64_t all, int64_t *value, rowmill_error *err)
{
    const char *text = rm_flag(call, name);

    if (text && all && strcasecmp(text, "all") == 0)
        *value = all;
    else if (text && !(rm_parse_long(rm_text(text), value) && *value >= least && *value <= most))
        return most == INT64_MAX
                   ? rm_fail(err, ROWMILL_INVALID,
                             "--%s takes a whole number from %" PRId64 " up%s, not \"%s\"", name,
                             least, all ? ", or all" : "", rm_excerpt_of(rm_text(text)).text)
                   : rm_fail(err, ROWMILL_INVALID,
                             "--%s takes a whole number from %" PRId64 " to %" PRId64
                             "%s, not \"%s\"",
                             name, least, most, all ? ", or all" : "",
                             rm_excerpt_of(rm_text(text)).text);
    return ROWMILL_OK;
}

rowmill_status rm_refuse_options(const rm_call *call, const rm_option *options, const char *reason,
                                 rowmill_error *err)
{
    for (; options->name; options++)
        if (rm_flag(call, options->name))
            return rm_fail(err, ROWMILL_INVALID, "--%s is %s", options->name, reason);
    return ROWMILL_OK;
}
