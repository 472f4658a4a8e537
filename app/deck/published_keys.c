#include "app/deck/published_keys.h"

#include "app/timing/rate_kind.h"
#include <limits.h>
#include <string.h>

enum { MAX_FIGURES = 200 };

static const char *const readings[] = {"primary", "abstract", "second_hand", NULL};
static const char *const matches[] = {"exactly", "same_problem", "same_grid", "in_kind", NULL};

static const Key figure_keys[] = {
    {"label", KEY_TEXT, .help = "Its name in the tables and the trends.", .is_required = true},
    {"value", KEY_REAL, .help = "As published.", .is_required = true},
    {"note", KEY_TEXT, .help = "What qualifies the value, such as \"up to\" or \"derived\"."},
    {"measure", KEY_CHOICE,
     .help =
         "A ratio of speeds, the GPU's site-steps a second, or the one number that the GPU or the baseline computes.",
     .default_value = "speedup", .choices = CHOICES("speedup", "rate", "result", "baseline_result")},
    {"job", KEY_TEXT, .help = "The job whose GPU is measured: what the sweep adds to its folder's name.",
     .default_value = ""},
    {"baseline", KEY_CHOICE, .help = "Which of the summary's rates stands for the paper's baseline.",
     .default_value = "cpu_one_core", .choices = rate_names},
    {"baseline_job", KEY_TEXT, .help = "The job that has that rate, if its precision or method is another.",
     .derived = "the same job"},
    {"transfers", KEY_BOOL, .help = "The paper's GPU time includes copies to and from the host.",
     .default_value = "false"},
    {"read", KEY_CHOICE, .help = "In place of the study's.", .choices = readings},
    {"match", KEY_CHOICE, .help = "In place of the study's.", .choices = matches},
    {"not_run", KEY_TEXT, .help = "Why the figure has no counterpart here."},
    {0},
};

static const Key trend_keys[] = {
    {"claim", KEY_TEXT, .help = "The finding, in words.", .is_required = true},
    {"figures", KEY_TEXT, .help = "The labels of the figures that must bear it out.", .is_required = true,
     .least_items = 1, .most_items = MAX_FIGURES},
    {"of", KEY_CHOICE,
     .help = "Our figure under the paper's rules, or under fair rules; or the first over the published one, or over "
             "the ratio of the ceilings.",
     .default_value = "paper", .choices = CHOICES("paper", "fair", "over_published", "over_ceilings")},
    {"rising", KEY_BOOL, .help = "Each must be over 5% above the one before.", .default_value = "false"},
    {"at_least", KEY_REAL, .help = "A bound for each."},
    {"at_most", KEY_REAL, .help = "A bound for each."},
    {0},
};

static const Key user_file_keys[] = {
    {"keys", KEY_TEXT,
     .help = "The keys that name them. Each is looked for beside the deck and then in the working folder, also with "
             ".gz added.",
     .is_required = true, .least_items = 1, .most_items = MAX_FIGURES},
    {"source", KEY_TEXT, .help = "What they are and where to get them, for the user who lacks them.",
     .is_required = true},
    {"sites", KEY_INTEGER, .help = "The size of the paper's problem. Files of another size make the study in kind.",
     .is_required = true},
    {0},
};

const Key published_keys[] = {
    {"title", KEY_TEXT, .help = "In a few words.", .is_required = true},
    {"citation", KEY_TEXT, .help = "Where the figures are from.", .is_required = true},
    {"hardware", KEY_TEXT, .help = "The paper's.", .is_required = true},
    {"rules", KEY_TEXT, .help = "The paper's kind of baseline, precision and treatment of transfers.",
     .is_required = true},
    {"read", KEY_CHOICE,
     .help = "Whether the figures were read in the authors' own tables, only in their abstract, or in someone else's "
             "account.",
     .is_required = true, .choices = readings},
    {"match", KEY_CHOICE,
     .help = "What the deck shares with the paper: its problem and methods, its problem, its grid, or only its kind.",
     .is_required = true, .choices = matches},
    {"differences", KEY_TEXT, .help = "Every way in which the deck differs from the paper.", .most_items = MAX_FIGURES},
    {"figures", KEY_GROUP, .help = "The published figures, and how each is measured here.", .is_required = true,
     .members = figure_keys, .least_items = 1, .most_items = MAX_FIGURES},
    {"trends", KEY_GROUP, .help = "What should hold on any hardware.", .is_optional = true, .members = trend_keys,
     .most_items = MAX_FIGURES},
    {"user_files", KEY_GROUP, .help = "Input files that do not come with the study.", .is_optional = true,
     .members = user_file_keys},
    {"quick", KEY_TEXT, .help = "Overrides for --quick, written as for --set.", .most_items = MAX_FIGURES},
    {"slow_jobs", KEY_TEXT, .help = "The jobs that --quick leaves out.", .most_items = MAX_FIGURES},
    {"job", KEY_TEXT, .help = "Which job a resolved deck is.", .derived = "from the sweep"},
    {"overrides", KEY_TEXT, .help = "What was changed for this run.", .derived = "those of --set and --quick",
     .most_items = INT_MAX},
    {0},
};

static bool is_choice(const Setting *group, const char *name, const char *choice) {
    return strcmp(setting_text(group, name), choice) == 0;
}

static void check_figure(const Setting *figure, Faults *faults) {
    const char *baseline_job = setting_text(figure, "baseline_job");
    const bool is_speedup = is_choice(figure, "measure", "speedup");
    if ((is_speedup || is_choice(figure, "measure", "rate")) && setting_real(figure, "value") <= 0)
        setting_fault(faults, setting_find(figure, "value"), "must be above 0");
    if (is_speedup && is_choice(figure, "baseline", "gpu") && (!baseline_job || is_choice(figure, "job", baseline_job)))
        setting_fault(faults, figure, "compares a job's GPU with itself; give it another baseline_job");
    if (is_choice(figure, "measure", "baseline_result") && is_choice(figure, "baseline", rate_names[RATE_REFERENCE]))
        setting_fault(faults, figure, "the reference's result is not kept; choose a baseline of the cpu back end");
}

static void check_trend(const Setting *trend, const Setting *figures, Faults *faults) {
    const Setting *labels = setting_find(trend, "figures"), *least = setting_find(trend, "at_least"),
                  *most = setting_find(trend, "at_most");
    if (!least && !most && !(setting_integer(trend, "rising") && labels->child_count > 1))
        setting_fault(faults, trend, "could not fail; give it at_least or at_most, or rising with several figures");
    if (least && most && least->real > most->real) setting_fault(faults, least, "must not be above at_most");
    const bool needs_speedups = is_choice(trend, "of", "fair") || is_choice(trend, "of", "over_ceilings");
    FOR_EACH_CHILD(label, needs_speedups ? labels : NULL) {
        FOR_EACH_CHILD(figure, figures) {
            if (is_choice(figure, "label", label->text) && !is_choice(figure, "measure", "speedup"))
                setting_fault(faults, label, "is no speedup, which this trend's \"of\" needs");
        }
    }
}

void check_published(const Setting *deck, Faults *faults) {
    const Setting *study = setting_find(deck, "published"), *figures = setting_find(study, "figures");
    if (!study || !study->is_valid) return;
    FOR_EACH_CHILD(figure, figures) check_figure(figure, faults);
    FOR_EACH_CHILD(trend, setting_find(study, "trends")) check_trend(trend, figures, faults);
}
