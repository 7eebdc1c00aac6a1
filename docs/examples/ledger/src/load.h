/* The benchmark's input: the same accounts and payments on every run. */
#pragma once

#include "ledger.h"

void load_open_accounts(Shard *shards);

/* Fills each shard's batch. A few payments are forged, or go to an account that does not exist. */
void load_generate(Shard *shards, unsigned ledger);
