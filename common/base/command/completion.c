/* PROGRAM completion bash|zsh. Each script holds a case for every command and group, so that
 * pressing Tab starts no process. */
#include "base/command/choice.h"
#include "base/command/help.h"

#include <string.h>

typedef struct {
    const Program *program;
    Arena *arena;
    const char *function;
    GPtrArray *groups; /* "" for the first word, then "hypothesis" and the like */
} Script;

static bool is_listed(const GPtrArray *words, const char *word)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)words, word, g_str_equal, NULL);
}

static Script script_new(const Program *program, Arena *arena)
{
    Script script = {program, arena,
                     g_strdelimit(arena_printf(arena, "_%s", program->name), "-", '_'),
                     arena_list(arena)};
    g_ptr_array_add(script.groups, "");
    for (const Command *const *command = program->commands; *command != NULL; command++) {
        const char *name = (*command)->name;
        char *group = arena_printf(arena, "%.*s", (int)strcspn(name, " "), name);
        if (strchr(name, ' ') != NULL && !is_listed(script.groups, group)) {
            g_ptr_array_add(script.groups, group);
        }
    }
    return script;
}

static const char *quoted(const Script *script, const char *text)
{
    return arena_keep(script->arena, g_shell_quote(text), g_free);
}

/* The words that may follow `group`; with `described`, as zsh takes them: "word:summary". */
static void print_next_words(const Script *script, const char *group, bool described)
{
    GPtrArray *seen = arena_list(script->arena);
    for (const Command *const *entry = script->program->commands; *entry != NULL; entry++) {
        const Command *command = *entry;
        if (command->summary == NULL || (*group != '\0' && !command_is_in_group(command, group))) {
            continue;
        }
        const char *rest = command->name + strlen(group) + (*group != '\0');
        char *word = arena_printf(script->arena, "%.*s", (int)strcspn(rest, " "), rest);
        if (!is_listed(seen, word)) {
            g_ptr_array_add(seen, word);
            const bool has_summary = described && strchr(rest, ' ') == NULL;
            printf(" %s", has_summary ? quoted(script, arena_printf(script->arena, "%s:%s", word,
                                                                    command->summary))
                                      : word);
        }
    }
}

/* The words of a value or an operand that is described as "a|b|c", with spaces; else NULL. */
static const char *choices_of(const Script *script, const char *description)
{
    return description != NULL &&
                   g_regex_match_simple("^[a-z0-9]+(\\|[a-z0-9]+)+$", description, 0, 0)
               ? g_strdelimit(arena_text(script->arena, description), "|", ' ')
               : NULL;
}

static void print_bash_values(const Script *script, const Command *command, const GArray *options)
{
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *option = &g_array_index(options, GOptionEntry, i);
        const char *choices = choices_of(script, option->arg_description);
        if (choices != NULL) {
            printf("    '%s '*'--%s '|'%s '*'--%s = ') words=(%s) ;;\n", command->name,
                   option->long_name, command->name, option->long_name, choices);
        }
    }
}

static void print_bash_options(const Script *script, const Command *command)
{
    const GArray *options = command_options(command, script->arena);
    print_bash_values(script, command, options);
    printf("    '%s '*) words=(%s) options=(--help", command->name,
           choices_of(script, command->operands) ?: "");
    for (guint i = 0; i < options->len; i++) {
        printf(" --%s", g_array_index(options, GOptionEntry, i).long_name);
    }
    puts(") ;;");
}

static void print_bash(const Script *script)
{
    printf("%s() {\n"
           "    local typed=${COMP_WORDS[COMP_CWORD]} before=\"${COMP_WORDS[*]:1:COMP_CWORD-1} \"\n"
           "    local -a words=() options=()\n"
           "    [[ $typed == = ]] && typed=\n"
           "    case $before in\n"
           "    *' -- '*) ;;\n",
           script->function);
    for (guint i = 0; i < script->groups->len; i++) {
        printf("    '%s ') words=(", (const char *)script->groups->pdata[i]);
        print_next_words(script, script->groups->pdata[i], false);
        printf(" ) options=(--help%s) ;;\n", i == 0 ? " --version" : "");
    }
    for (const Command *const *command = script->program->commands; *command != NULL; command++) {
        if ((*command)->summary != NULL) {
            print_bash_options(script, *command);
        }
    }
    printf("    esac\n"
           "    [[ $typed == -* ]] && words=(\"${options[@]}\")\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"${words[*]}\" -- \"$typed\")\n"
           "}\n"
           "complete -o bashdefault -o default -F %s %s\n",
           script->function, script->program->name);
}

static const char *zsh_action(const Script *script, const char *description)
{
    const char *choices = choices_of(script, description);
    return choices != NULL ? arena_printf(script->arena, ":value:(%s)", choices) : ":file:_files";
}

static const char *zsh_option(const Script *script, const GOptionEntry *option)
{
    g_autoptr(GString) meaning = g_string_new(option->description);
    g_string_replace(meaning, "\\", "\\\\", 0);
    g_string_replace(meaning, "[", "\\[", 0);
    g_string_replace(meaning, "]", "\\]", 0);
    const bool repeats =
        option->arg == G_OPTION_ARG_FILENAME_ARRAY || option->arg == G_OPTION_ARG_STRING_ARRAY;
    const char *value = option->arg_description;
    return quoted(script, arena_printf(script->arena, "%s--%s%s[%s]%s", repeats ? "*" : "",
                                       option->long_name, value != NULL ? "=" : "", meaning->str,
                                       value != NULL ? zsh_action(script, value) : ""));
}

static void print_zsh_options(const Script *script, const Command *command)
{
    const GArray *options = command_options(command, script->arena);
    const int length = strchr(command->name, ' ') != NULL ? 2 : 1;
    printf("%s*)\n"
           "    shift %d words; (( CURRENT -= %d ))\n"
           "    _arguments -S '--help[Show the options and examples]'",
           quoted(script, arena_printf(script->arena, "%s ", command->name)), length, length);
    for (guint i = 0; i < options->len; i++) {
        printf(" \\\n        %s", zsh_option(script, &g_array_index(options, GOptionEntry, i)));
    }
    if (command->operands != NULL) {
        printf(" '*%s'", zsh_action(script, command->operands));
    }
    puts(" ;;");
}

static void print_zsh(const Script *script)
{
    printf("#compdef %s\n\n%s() {\nlocal -a next\ncase \"${words[2,CURRENT-1]} \" in\n",
           script->program->name, script->function);
    for (guint i = 0; i < script->groups->len; i++) {
        printf("'%s ')\n    next=(", (const char *)script->groups->pdata[i]);
        print_next_words(script, script->groups->pdata[i], true);
        puts(" )\n    _describe command next ;;");
    }
    for (const Command *const *command = script->program->commands; *command != NULL; command++) {
        if ((*command)->summary != NULL) {
            print_zsh_options(script, *command);
        }
    }
    printf(
        "esac\n}\n\n"
        "if [[ $zsh_eval_context[-1] == loadautofunc ]]; then %s \"$@\"; else compdef %s %s; fi\n",
        script->function, script->function, script->program->name);
}

static bool run(Invocation *invocation, GError **error)
{
    if (!command_parse(invocation, NULL, 1, 1, error)) {
        return false;
    }
    unsigned shell = 0;
    if (!choice_read("completion", invocation->arguments[0],
                     (const char *const[]){"bash", "zsh", NULL}, &shell, error)) {
        return false;
    }
    g_autoptr(Arena) arena = arena_new();
    const Script script = script_new(invocation->program, arena);
    (shell == 0 ? print_bash : print_zsh)(&script);
    return true;
}

const Command completion_command = {
    .name = "completion",
    .operands = "bash|zsh",
    .summary = "Print a script that completes commands and options; an install has it already",
    .examples = "  source <(perfctl completion bash)\n"
                "  source <(perf-agent completion zsh)\n",
    .run = run,
};
