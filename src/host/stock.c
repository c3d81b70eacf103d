#include "host/stock.h"

#include "host/regex.h"
#include "host/stream_parts.h"

/* These are written on the public API alone, in modules/, and are linked in. */
extern const rowmill_part rm_sum_reducer, rm_int_sum_reducer, rm_long_sum_reducer,
    rm_double_sum_reducer, rm_identity_reducer, rm_identity_mapper, rm_grouping_mapper,
    rm_identity_producer, rm_delimited_gatherer, rm_cell_rewriter, rm_mime_stats, rm_url_resources,
    rm_domain_stats, rm_link_graph, rm_page_text, rm_faces;

#define KIJI "org.kiji.mapreduce."
#define HBASE "org.apache.hadoop.hbase."

const rm_stock_part rm_stock_parts[] = {
    {"regex", KIJI "lib.produce.ConfiguredRegexProducer", &rm_regex_producer},
    {"sum", NULL, &rm_sum_reducer},
    {"int-sum", KIJI "lib.reduce.IntSumReducer", &rm_int_sum_reducer},
    {"long-sum", KIJI "lib.reduce.LongSumReducer", &rm_long_sum_reducer},
    {"double-sum", KIJI "lib.reduce.DoubleSumReducer", &rm_double_sum_reducer},
    {"identity", KIJI "reducer.IdentityReducer", &rm_identity_reducer},
    {"identity", KIJI "lib.produce.IdentityProducer", &rm_identity_producer},
    {"identity", "org.apache.hadoop.mapred.lib.IdentityMapper", &rm_identity_mapper},
    {"delimited", KIJI "lib.gather.MapTypeDelimitedFileGatherer", &rm_delimited_gatherer},
    {"rewrite", KIJI "pivot.KijiCellRewriter", &rm_cell_rewriter},
    {"grouping", HBASE "mapred.GroupingTableMap", &rm_grouping_mapper},
    {"grouping", HBASE "mapreduce.GroupingTableMapper", &rm_grouping_mapper},
    {"stream-mapper", NULL, &rm_stream_mapper},
    {"stream-combiner", NULL, &rm_stream_combiner},
    {"stream-reducer", NULL, &rm_stream_reducer},
    {"stream-producer", NULL, &rm_stream_producer},
    {"mime-stats", NULL, &rm_mime_stats},
    {"url-resources", NULL, &rm_url_resources},
    {"URLResourceMapper", NULL, &rm_url_resources},
    {"domain-stats", NULL, &rm_domain_stats},
    {"link-graph", NULL, &rm_link_graph},
    {"page-text", NULL, &rm_page_text},
    {"faces", NULL, &rm_faces},
    {"SampleImageProcess", NULL, &rm_faces},
    {0},
};
