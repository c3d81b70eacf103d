/* An XML record's attributes and child elements as fields. */
#ifndef RM_FORMATS_XML_FIELDS_H
#define RM_FORMATS_XML_FIELDS_H

#include "formats/xml_tree.h"

/* Start the three parts, in this order. */
typedef struct rm_xml_fields {
    rm_collector collector;
    rm_members members;
    rm_xml_tree tree;
    uint32_t visits;
} rm_xml_fields;

/* Collects the wanted fields and dotted paths of the record that is in the tree. */
void rm_collect_xml_fields(rm_xml_fields *self);

#endif
