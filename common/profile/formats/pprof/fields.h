/* The numbers of the fields in pprof's profile.proto that perfctl uses. Private to this folder.
 * A field that holds text is an index into the string table. */
#pragma once

enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_MAPPING = 3,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_COMMENT = 13,
    PPROF_DEFAULT_TYPE = 14,
    PPROF_LAST_FIELD = 20, /* leaves room for later versions */

    PPROF_ID = 1, /* of a mapping, a location or a function */

    PPROF_TYPE_NAME = 1,
    PPROF_TYPE_UNIT = 2,

    PPROF_SAMPLE_LOCATION = 1, /* leaf first */
    PPROF_SAMPLE_VALUE = 2,
    PPROF_SAMPLE_LABEL = 3,

    PPROF_LABEL_KEY = 1,
    PPROF_LABEL_TEXT = 2,
    PPROF_LABEL_NUMBER = 3,

    PPROF_MAPPING_FILE = 5,
    PPROF_MAPPING_HAS_FUNCTIONS = 7,

    PPROF_LOCATION_MAPPING = 2,
    PPROF_LOCATION_LINE = 4, /* the innermost inlined function first */

    PPROF_LINE_FUNCTION = 1,
    PPROF_LINE_NUMBER = 2,

    PPROF_FUNCTION_NAME = 2,
    PPROF_FUNCTION_SYMBOL = 3,
    PPROF_FUNCTION_FILE = 4,
    PPROF_FUNCTION_LINE = 5,
};
