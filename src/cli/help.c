#include "cli/command.h"

#define HELP_COLUMN 28

static void put_entry(rm_buffer *out, size_t start, const char *help)
{
    const size_t used = out->size - start;

    if (used + 2 > HELP_COLUMN)
        rm_put_byte(out, '\n');
    rm_put_repeated(out, ' ', used + 2 > HELP_COLUMN ? HELP_COLUMN : HELP_COLUMN - used);
    for (; *help; help++) {
        rm_put_byte(out, (unsigned char)*help);
        rm_put_repeated(out, ' ', *help == '\n' ? HELP_COLUMN : 0);
    }
    rm_put_byte(out, '\n');
}

static void put_options(rm_buffer *out, const rm_option *option)
{
    for (; option && option->name; option++) {
        const size_t start = out->size;
        if (!option->help)
            continue;
        rm_put_format(out, "  --%s%s%s", option->name, option->value ? "=" : "",
                      option->value ? option->value : "");
        put_entry(out, start, option->help);
    }
}

static void put_examples(rm_buffer *out, const char *lines)
{
    rm_put_text(out, "\nExamples:\n");
    while (*lines) {
        const size_t size = strcspn(lines, "\n");
        rm_put_format(out, "  rowmill %.*s\n", (int)size, lines);
        lines += size + (lines[size] != '\0');
    }
}

static void put_overview(rm_buffer *out)
{
    rm_put_text(out, "Rowmill keeps versioned entity tables and runs jobs over them.\n\nUsage: "
                     "rowmill COMMAND [ARGUMENT]... [OPTION]...\n\nCommands:\n");
    for (size_t i = 0; rm_command_at(i); i++)
        rm_put_format(out, "  %-17s%s\n", rm_command_at(i)->name, rm_command_at(i)->summary);
    rm_put_text(out, "\nOptions of every command:\n");
    put_options(out, rm_common_options);
    put_examples(
        out, "import users.csv --table=users --key=id\n"
             "produce users --producer=regex --from=email --to=derived:domain --regex='.*@(.*)'\n"
             "group users --by=domain --agg=count,sum:amount\n"
             "get users u42\n"
             "import --help");
}

void rm_put_help(rm_buffer *out, const rm_command *command)
{
    if (!command) {
        put_overview(out);
        return;
    }
    rm_put_format(out, "Usage: rowmill %s %s\n\n%s.\n", command->name, command->arguments,
                  command->summary);
    if (command->details)
        rm_put_format(out, "%s\n", command->details);
    rm_put_text(out, "\nOptions:\n");
    for (size_t list = 0; list < RM_OPTION_LISTS; list++)
        put_options(out, command->options[list]);
    put_options(out, rm_common_options);
    put_examples(out, command->examples);
}
