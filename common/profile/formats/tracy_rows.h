/* The rows of tracy-csvexport's files. Private to this folder.
 *
 *     name,src_file,src_line,total_ns,total_perc,counts,...            one for each zone
 *     name,src_file,src_line,ns_since_start,exec_time_ns,thread,value  one for each entry (-u)
 *
 * Tracy quotes nothing, though names and values may hold the separator. A spreadsheet that saved
 * the file again may have quoted anything. */
#pragma once

#include "base/text/span.h"

typedef struct {
    char separator;
    bool is_unwrapped;
    unsigned numbers; /* the columns that are used, after the file */
    unsigned others;  /* those that follow them */
} TracyLayout;

typedef struct {
    Span name; /* as it is written; see tracy_decode_name */
    Span file;
    double line, duration_ns;
    double start_ns, thread; /* if unwrapped */
    double calls;            /* if not */
} TracyRow;

bool tracy_parse_header(Span line, TracyLayout *layout);
bool tracy_parse_row(Span line, const TracyLayout *layout, TracyRow *row);

/* Makes `name` hold the row's name, without a spreadsheet's quotes. */
void tracy_decode_name(const TracyRow *row, const TracyLayout *layout, GString *name);
