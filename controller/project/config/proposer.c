#include "project/config/proposer.h"

#include "base/files.h"
#include "base/text/units.h"

#include <string.h>

#define DEFAULT_TIMEOUT_NS (NS_PER_SECOND * 60 * 20)

enum {
    DEFAULT_RETRIES = 2,
    DEFAULT_MAX_PROPOSALS = 10,
    LARGEST_COUNT = 10000,
    NOTES_MAX_BYTES = 200 * 1000,
};

static uint32_t read_count(Setting setting, uint64_t fallback)
{
    const uint64_t count = setting_quantity(setting, units_parse_count, 0, fallback);
    if (count > LARGEST_COUNT) {
        setting_fail(setting, "may be at most %d", LARGEST_COUNT);
    }
    return (uint32_t)count;
}

static Pb__Proposer *read_proposer(Setting hypotheses)
{
    const Setting command = setting_child(hypotheses, "proposer");
    Pb__Proposer *proposer = arena_value(setting_arena(command), Pb__Proposer, PB__PROPOSER__INIT);
    proposer->command = setting_text(command);
    proposer->timeout_ns = setting_quantity(setting_child(hypotheses, "proposer_timeout"),
                                            units_parse_duration, 1, DEFAULT_TIMEOUT_NS);
    proposer->retries = read_count(setting_child(hypotheses, "proposer_retries"), DEFAULT_RETRIES);
    proposer->max_proposals =
        read_count(setting_child(hypotheses, "max_proposals"), DEFAULT_MAX_PROPOSALS);
    if (proposer->command == NULL) {
        return NULL;
    }
    if (strstr(proposer->command, "${brief}") || strstr(proposer->command, "{{brief}}")) {
        setting_fail(command, "must name the brief as {brief}, with one pair of braces and no $");
    }
    return proposer;
}

static Pb__Notes *read_notes(Setting setting)
{
    Pb__Notes *notes = arena_value(setting_arena(setting), Pb__Notes, PB__NOTES__INIT);
    notes->path = setting_path(setting);
    if (notes->path == NULL) {
        return NULL;
    }
    g_autofree char *path = g_canonicalize_filename(notes->path, setting.settings->folder);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        setting_warn(setting, "must name a file, and %s is none; briefs will have no notes", path);
        return notes;
    }
    GError *cause = NULL;
    notes->text =
        arena_keep(setting_arena(setting), files_read_text(path, NOTES_MAX_BYTES, &cause), g_free);
    setting_take_error(setting, &cause);
    return notes;
}

void config_proposer_read(Setting hypotheses)
{
    Pb__Config *config = hypotheses.settings->file->config;
    config->proposer = read_proposer(hypotheses);
    config->notes = read_notes(setting_child(hypotheses, "notes"));
}
