/* An element with only text in it is that text. Any other is an object, with its text, if it has
 * any beside its children, as "#text". Siblings that share a name are an array. */
#include "formats/xml_fields.h"

#include "data/json_text.h"
#include "formats/text_scan.h"

#define TEXT_NAME "#text"

/* These attributes say how to read an element, and are none of its data. */
static bool is_data(const rm_xml_node *node)
{
    if (node->kind != RM_XML_ATTRIBUTE || RM_LIKELY(node->name.data[0] != 'x'))
        return node->kind != RM_XML_TEXT;
    return !rm_equal(node->name, rm_text("xmlns")) &&
           !rm_starts_with(node->name, rm_text("xmlns:")) &&
           !rm_equal(node->name, rm_text("xsi:nil"));
}

static bool is_structure(const rm_xml_node *nodes, uint32_t node)
{
    for (uint32_t child = node + 1; child < nodes[node].end; child++)
        if (is_data(&nodes[child]))
            return true;
    return false;
}

/* Gives an element's children their members and namesakes. Returns whether it has text beside them
 * that is not blank. */
static bool group_children(rm_xml_fields *self, uint32_t element, rm_member *parent)
{
    rm_xml_node *nodes = self->tree.nodes;
    rm_member **expected = &parent->first;
    const uint32_t visit = ++self->visits;
    bool has_text = false;

    for (uint32_t n = element + 1; n < nodes[element].end; n = nodes[n].end) {
        rm_xml_node *node = &nodes[n];
        rm_member *member = *expected;

        if (node->kind == RM_XML_TEXT) {
            const char *end = node->text.data + node->text.size;
            has_text |= rm_skip_blanks(node->text.data, end) < end;
        }
        if (!is_data(node))
            continue;
        if ((!member || !rm_equal(member->name, node->name)) &&
            !(*expected = member = rm_member_of(&self->members, parent, node->name)))
            break;
        expected = &member->next;
        node->member = member->visit == visit ? NULL : member;
        if (!node->member)
            nodes[member->last].namesake = n;
        member->visit = visit;
        member->last = n;
    }
    return has_text;
}

static void put_escaped(rm_buffer *out, rowmill_bytes text)
{
    const size_t from = out->size;

    rm_put_json_string(out, text);
    if (out->size > from) {
        out->size -= 2;
        memmove(out->data + from, out->data + from + 1, out->size - from);
    }
}

static void put_text(rm_xml_fields *self, uint32_t node)
{
    rm_buffer *out = self->collector.built;
    const size_t from = out->size;

    rm_put_byte(out, '"');
    rm_put_xml_text(out, &self->tree, node, put_escaped);
    const bool is_empty = out->size == from + 1;
    out->size -= is_empty;
    rm_put_text(out, is_empty ? "null" : "\"");
}

static void put_namesakes(rm_xml_fields *self, uint32_t first);

static void put_node(rm_xml_fields *self, uint32_t node, rm_member *member)
{
    const rm_xml_node *nodes = self->tree.nodes;
    rm_buffer *out = self->collector.built;
    char mark = '{';

    /* Mixed content repeats its text at each level, so a record can come to a great deal. */
    if (!is_structure(nodes, node) || out->size > RM_BUILT_LIMIT) {
        put_text(self, node);
        return;
    }
    const bool has_text = group_children(self, node, member);
    for (uint32_t n = node + 1; n < nodes[node].end; n = nodes[n].end) {
        if (!nodes[n].member)
            continue;
        rm_put_byte(out, (unsigned char)mark);
        rm_put_json_string(out, nodes[n].name);
        rm_put_byte(out, ':');
        put_namesakes(self, n);
        mark = ',';
    }
    if (has_text && out->size <= RM_BUILT_LIMIT) {
        rm_put_text(out, ",\"" TEXT_NAME "\":");
        put_text(self, node);
    }
    rm_put_byte(out, '}');
}

static void put_namesakes(rm_xml_fields *self, uint32_t first)
{
    const rm_xml_node *nodes = self->tree.nodes;
    rm_buffer *out = self->collector.built;

    for (uint32_t n = first; n; n = nodes[n].namesake) {
        if (nodes[first].namesake)
            rm_put_byte(out, n == first ? '[' : ',');
        put_node(self, n, nodes[first].member);
    }
    if (nodes[first].namesake)
        rm_put_byte(out, ']');
}

/* A field whose own name has dots goes before a path. */
static bool is_wanted(rm_xml_fields *self, rm_member *member)
{
    if (RM_UNLIKELY(member->is_new))
        rm_members_meet(&self->members, member);
    return member->column != RM_NO_FIELD && (member->parent == &self->members.root ||
                                             !rm_is_collected(&self->collector, member->column));
}

static void collect_children(rm_xml_fields *self, uint32_t element, rm_member *parent)
{
    const rm_xml_node *nodes = self->tree.nodes;
    rm_collector *collector = &self->collector;
    const bool has_text = group_children(self, element, parent);
    rm_member *member;

    for (uint32_t n = element + 1; n < nodes[element].end; n = nodes[n].end) {
        if (!(member = nodes[n].member))
            continue;
        if (member->leads_on && !nodes[n].namesake)
            collect_children(self, n, member);
        if (!is_wanted(self, member))
            continue;
        if (nodes[n].namesake || is_structure(nodes, n)) {
            const size_t from = collector->built->size;
            put_namesakes(self, n);
            rm_collect_built(collector, member->column, from, RM_KIND_STRUCTURE);
        } else {
            rm_collect_xml_text(collector, member->column, &self->tree, n);
        }
    }
    if (has_text && (member = rm_member_of(&self->members, parent, rm_text(TEXT_NAME))) &&
        is_wanted(self, member))
        rm_collect_xml_text(collector, member->column, &self->tree, element);
}

void rm_collect_xml_fields(rm_xml_fields *self)
{
    collect_children(self, 0, &self->members.root);
}
