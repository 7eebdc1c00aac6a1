/* Secrets in messages. Each function that takes a message gives a copy, for message_free. */
#pragma once

#include "base/text/secrets.h"
#include "proto/config.pb-c.h"

/* Adds those in its variables and commands. The same config gives them the same names. */
void config_add_secrets(const Pb__Config *config, Secrets *secrets);

/* With marks in its variables, commands and notes. Its paths and names stay. */
Pb__Config *config_mask(const Pb__Config *config, const Secrets *secrets);

/* With the values back in place of the marks that `secrets` knows. */
Pb__Config *config_unmask(const Pb__Config *config, const Secrets *secrets);

/* The names in the marks that stand where a command needs the value. */
GStrv config_marks(const Pb__Config *config);

/* With marks in all of its texts, at any depth, but for those by which something is looked up. */
void *message_mask(const ProtobufCMessage *message, const Secrets *secrets);
