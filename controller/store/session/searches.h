/* Hypotheses whose change is yet to be found among the values of knobs. */
#pragma once

#include "proto/config.pb-c.h"
#include "store/store.h"

/* Gives its number; 0 if the session has had the same search. */
int searches_add(Txn *txn, const char *session, const Pb__Search *search);
