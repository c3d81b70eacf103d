/* The parts of the DDL's grammar that its files share. Definitions edit `ddl->layout`. */
#ifndef RM_SHELL_GRAMMAR_H
#define RM_SHELL_GRAMMAR_H

#include "shell/scanner.h"

/* Statements, after their first keywords. */
rowmill_status rm_create_table_statement(rm_ddl *ddl, rowmill_error *err);
rowmill_status rm_alter_table_statement(rm_ddl *ddl, rowmill_error *err);
rowmill_status rm_describe_statement(rm_ddl *ddl, rowmill_error *err);
rowmill_status rm_show_tables_statement(rm_ddl *ddl, rowmill_error *err);
rowmill_status rm_dump_statement(rm_ddl *ddl, rowmill_error *err);
rowmill_status rm_load_data_statement(rm_ddl *ddl, rowmill_error *err);
/* Any statement. */
rowmill_status rm_take_statement(rm_ddl *ddl, rowmill_error *err);
extern const char rm_shell_help[];

/* Opens `ddl->table`, in the shell's instance. */
rowmill_status rm_open_table(rm_ddl *ddl, const char *name, rowmill_error *err);
/* The same, by the next name. */
rowmill_status rm_take_table(rm_ddl *ddl, rowmill_error *err);
/* Sets `ddl->layout` to the table's newest, which must not be edited. */
rowmill_status rm_hold_layout(rm_ddl *ddl, rowmill_error *err);
/* Releases the table and the layout. */
void rm_leave_table(rm_ddl *ddl);
/* Prints "OK." if `status` is, or if it is `tolerated`. */
rowmill_status rm_confirm(rm_ddl *ddl, rowmill_status status, rowmill_status tolerated);

/* An element of the layout that a statement names. */
typedef struct rm_target {
    rm_element kind;
    rm_label *label; /* NULL if it is missing, and IF EXISTS allowed that */
} rm_target;

/* For completion. */
rowmill_status rm_offer_elements(rm_ddl *ddl, rm_element kind, uint32_t parent, rowmill_error *err);
/* The name of an element that exists; a column's is `family:qualifier`. */
rowmill_status rm_take_element(rm_ddl *ddl, rm_element kind, bool may_lack, rm_target *out,
                               rowmill_error *err);
/* The column that holds the target's schemas. */
rowmill_status rm_target_column(const rm_ddl *ddl, rm_target target, rm_column **out,
                                rowmill_error *err);

/* These start at the new element's name. */
rowmill_status rm_define_group(rm_ddl *ddl, rowmill_error *err);
rowmill_status rm_define_column(rm_ddl *ddl, uint32_t family, rowmill_error *err);
/* This starts at its keywords. It sets *family to NULL if there are none. */
rowmill_status rm_define_family(rm_ddl *ddl, uint32_t group, rm_family **family,
                                rowmill_error *err);
rowmill_status rm_take_key(rm_ddl *ddl, rowmill_error *err);

/* One property, of the table or of an element. */
rowmill_status rm_take_table_property(rm_ddl *ddl, rowmill_error *err);
rowmill_status rm_take_property(rm_ddl *ddl, rm_target target, bool is_new, rowmill_error *err);
/* A list in parentheses. */
rowmill_status rm_take_family_order(rm_ddl *ddl, rowmill_error *err);

/* A schema in any of its forms but COUNTER, which it adds to the layout. */
rowmill_status rm_take_schema(rm_ddl *ddl, uint32_t *schema, rowmill_error *err);
/* The optional schema of a new column. */
rowmill_status rm_take_first_schema(rm_ddl *ddl, rm_column *column, rowmill_error *err);

/* A component of the key, as `name STRING NOT NULL` with `joint` after the name. */
void rm_put_key_part(rm_buffer *out, const rm_layout *layout, uint32_t part, const char *joint);
void rm_put_key_format(rm_buffer *out, const rm_layout *layout);
/* MAXVERSIONS and so on, with `separator` between them. */
void rm_put_group_properties(rm_buffer *out, const rm_group *group, const char *separator);

#endif
