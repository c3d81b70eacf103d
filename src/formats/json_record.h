/* Checks one JSON object against RFC 8259 and collects its wanted members, in a single pass. */
#ifndef RM_FORMATS_JSON_RECORD_H
#define RM_FORMATS_JSON_RECORD_H

#include "formats/members.h"

/* Start one with `spans_lines`, then its collector and its members. */
typedef struct rm_json_scanner {
    rm_collector collector;
    rm_members members;
    bool spans_lines;
    uint32_t objects, spaces; /* how many it has met */
    const char *fault;        /* why the latest record is bad; NULL if memory ran out */
} rm_json_scanner;

/* Returns the end of the record that starts at `at`, or NULL for a bad one. */
const char *rm_scan_json_record(rm_json_scanner *self, const char *at);

#endif
