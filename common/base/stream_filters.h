/* Private to streams: the conversions that can lie between a file and its reader. */
#pragma once

#include "base/error.h"
#include "base/text/span.h"

typedef struct Filter Filter;

struct Filter {
    /* Takes from the front of `in` and writes up to `room` bytes. Returns how many, or -1. */
    ssize_t (*convert)(Filter *filter, Span *in, char *out, size_t room, GError **error);
    void (*free)(Filter *filter);
    bool is_unfinished; /* the input must not end here */
};

/* Each returns NULL if input that starts so needs no such filter. */
Filter *filter_for_compression(Span start);
Filter *filter_for_carriage_returns(Span start);
