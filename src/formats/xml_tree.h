/* Checks one XML element and lists its nodes. It knows only XML's own five entities, so it never
 * reads anything but the text that it is given. */
#ifndef RM_FORMATS_XML_TREE_H
#define RM_FORMATS_XML_TREE_H

#include "formats/members.h"

#define RM_XML_NODES_LIMIT (1 << 21)
#define RM_XML_ATTRIBUTES_LIMIT 4096

typedef enum rm_xml_kind { RM_XML_ELEMENT, RM_XML_ATTRIBUTE, RM_XML_TEXT } rm_xml_kind;

/* Nodes lie in document order, with an element's attributes first among what is inside it. */
typedef struct rm_xml_node {
    rowmill_bytes name; /* as it is written, with any prefix */
    rowmill_bytes text; /* of an attribute or a text node, decoded */
    rm_xml_kind kind;
    uint32_t end; /* the first node that is not inside this one */
    /* For whoever reads the tree: the member, if this is the first of its siblings with its name;
     * and the next of those, or 0. */
    rm_member *member;
    uint32_t namesake;
} rm_xml_node;

/* Start one with `arena` and `end`. */
typedef struct rm_xml_tree {
    rm_arena *arena;
    const char *end; /* of the padded text; a NUL stands there */
    rm_xml_node *nodes;
    uint32_t count, capacity;
    const char *fault; /* why the latest element is bad; NULL if memory ran out */
} rm_xml_tree;

/* Returns the end of the element whose start tag is at `at`, or NULL for a bad one. */
const char *rm_xml_parse(rm_xml_tree *tree, const char *at);
/* Appends all the text inside a node: its string value, in XPath's terms. */
void rm_put_xml_text(rm_buffer *out, const rm_xml_tree *tree, uint32_t node,
                     void (*put)(rm_buffer *out, rowmill_bytes text));
/* Sets a field to that text, or to null if there is none. */
void rm_collect_xml_text(rm_collector *collector, uint32_t column, const rm_xml_tree *tree,
                         uint32_t node);

#endif
