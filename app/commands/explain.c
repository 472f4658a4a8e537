// explain: the schemas as text, or as the Markdown of docs/deck-reference.md.
#include "app/commands/commands.h"

#include "app/deck/deck.h"
#include "solvers/io/files.h"
#include <stdio.h>

static Path describe_default(const Key *key) {
    if (key->default_value) return format_path(key->type == KEY_CHOICE ? "\"%s\"" : "%s", key->default_value);
    const bool is_standing_group = key->type == KEY_GROUP && !key->is_optional;
    return format_path("%s", key->is_required    ? "required"
                             : key->derived      ? key->derived
                             : is_standing_group ? ""
                                                 : "none");
}

static void explain_members(const Key *group, const char *prefix, bool is_markdown) {
    const Key *members = group->each ? group->each : group->members; // `each` is a single key
    for (const Key *key = members; key && key->name; key = group->each ? NULL : key + 1) {
        char type[400];
        describe_key_type(key, type, sizeof type);
        const Path default_value = describe_default(key);
        if (is_markdown) {
            printf("| `%s%s` | %s | %s | %s |\n", prefix, key->name, type, default_value.text, key->help);
        } else {
            const char *lead = !default_value.text[0] ? "" : key->is_required ? "; " : "; default: ";
            printf("%s%s\n    %s\n    Takes %s%s%s.\n", prefix, key->name, key->help, type, lead, default_value.text);
        }
        const bool has_same_members_as_last = key > members && key->members == key[-1].members;
        if (key->members && has_same_members_as_last) {
            printf(is_markdown ? "| `%s%s.*` | | | The same keys as `%s`. |\n" : "%s%s.*\n    The same keys as %s.\n",
                   prefix, key->name, key[-1].name);
        } else if (key->members || key->each)
            explain_members(key, format_path("%s%s%s.", prefix, key->name, key->most_items > 0 ? "[]" : "").text,
                            is_markdown);
    }
}

static void explain_group(const char *title, const char *help, const Key *group, const char *prefix, bool is_markdown) {
    printf(is_markdown ? "\n## %s\n\n%s\n\n| key | takes | default | meaning |\n| --- | --- | --- | --- |\n"
                       : "%s: %s\n\n",
           title, help);
    explain_members(group, prefix, is_markdown);
}

static void explain_solver(const Solver *solver, bool is_markdown) {
    const Key *schema = solver->schema;
    explain_group(schema->name, schema->help, schema, format_path("%s.", schema->name).text, is_markdown);
}

static bool explain_all(bool is_markdown, Error *error) {
    Arena arena = {0};
    const Key *common = deck_schema(NULL, &arena);
    if (!common) return FAIL_ARENA(&arena, error);
    if (is_markdown)
        printf(
            "# Deck reference\n\n`deckhand explain --markdown` writes this page. [Decks](decks.md) has the syntax.\n");
    explain_group("Every deck", "These keys apply to every solver.", common, "", is_markdown);
    if (!is_markdown) printf("\nSolvers (`deckhand explain SOLVER` lists its keys):\n");
    for (int k = 0; k < registry_count; k++) {
        if (is_markdown) {
            explain_solver(registry[k].solver, true);
        } else {
            printf("  %-14s %s\n", registry[k].solver->schema->name, registry[k].solver->schema->help);
        }
    }
    arena_free(&arena);
    return true;
}

ExitStatus command_explain(const Options *options) {
    Error error;
    if (options->operand_count == 0)
        return explain_all(options->wants_markdown, &error) ? EXIT_OK : refuse_command(&error);
    const Registered *entry = registry_find(options->operands[0]);
    if (!entry) {
        error_set(&error, "there is no solver \"%s\"; `deckhand explain` lists them", options->operands[0]);
        return refuse_command(&error);
    }
    explain_solver(entry->solver, options->wants_markdown);
    return EXIT_OK;
}
