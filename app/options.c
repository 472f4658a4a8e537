#include "app/options.h"

#include "app/ranks/layout.h"
#include "app/registry.h"
#include "solvers/io/text/text.h"
#include <getopt.h>
#include <string.h>
#include <strings.h>

const char usage_text[] =
    "Deckhand runs simulation decks on a GPU, checks each result against a CPU reference,\n"
    "and reports the speedup.\n"
    "\n"
    "  deckhand init SOLVER [FILE]    write a commented deck to start from\n"
    "  deckhand run DECK|FOLDER...    run decks, validate the results and time the back ends\n"
    "  deckhand check DECK|FOLDER...  list every fault, or each job's memory and disk; runs nothing\n"
    "  deckhand status DIR            show which jobs are done, running, failed and waiting\n"
    "  deckhand report DIR            write DIR/report.html and its charts, as every run does\n"
    "  deckhand submit DECK|FOLDER... [-- SBATCH OPTIONS]    run the jobs as a Slurm array\n"
    "  deckhand reproduce [NAME|all]  list the published studies, or run them beside their figures\n"
    "  deckhand converge DECK...      run decks at three resolutions, and estimate their own error\n"
    "  deckhand validate RESULT.h5    repeat a result's validation; needs no GPU\n"
    "  deckhand diff A.h5 B.h5        compare the data of two results\n"
    "  deckhand export RESULT.h5 FILE write it for other programs: an array as .fits, .tif, .wav, .sgy or .npy, or\n"
    "                                 atoms as .data, .xyz, .rst7, .ncrst, .gro, .pdb or .dcd\n"
    "  deckhand explain [SOLVER]      list the keys of a deck\n"
    "  deckhand devices               list the CPU and the GPUs, with their measured ceilings\n"
    "\n"
    "Options of run, check, submit, reproduce and converge:\n"
    "  -o, --output DIR   where job folders go (default: outputs)\n"
    "  --set KEY=VALUE    override a key of every deck, as in --set md.steps=1000\n"
    "  --backend NAME     auto (default), gpu, cpu or reference\n"
    "  --threads N        CPU threads (default: OMP_NUM_THREADS, or all cores); also for validate\n"
    "  --device N         the one GPU to use (default: all that are visible)\n"
    "  --ranks N          split each job among N processes, with a GPU each if there are as many\n"
    "  --jobs N           jobs at once at most (default: as many as fill the GPUs, or one)\n"
    "  --strict           run nothing if any job is refused\n"
    "  --force            run a finished job again\n"
    "Other options:\n"
    "  --dry-run          submit: show the sbatch command and script, and write nothing\n"
    "  --nodes N          submit: the nodes over which a job's ranks are spread (default: 1)\n"
    "  --against OLD      report: compare speeds and results with those in the folder OLD\n"
    "  --quick            reproduce: shorten the studies, and leave out their largest jobs\n"
    "  --finest N         converge: the finest level is 4 (default), 2 or 1 times as fine as the deck\n"
    "  --tolerance X      diff: allow differences up to X times a dataset's largest value\n"
    "  --array NAME       export: the array to write (default: the main one)\n"
    "  --frame N          export: the frame, from 0, or all (default: the last)\n"
    "  --type NAME        export: the samples' type, such as uint16 (default: the array's own)\n"
    "  --markdown         explain: write the deck reference as Markdown\n"
    "  -h, --help, --version\n"
    "\n"
    "Exit status: 0 nothing failed; 1 a validation failed, or diff or --against found a change;\n"
    "2 refused before running; 3 a run failed; 4 interrupted, and the same command resumes.\n";

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"set", required_argument, NULL, 's'},
    {"backend", required_argument, NULL, 'b'},
    {"threads", required_argument, NULL, 't'},
    {"device", required_argument, NULL, 'd'},
    {"jobs", required_argument, NULL, 'j'},
    {"ranks", required_argument, NULL, 'r'},
    {"nodes", required_argument, NULL, 'N'},
    {"strict", no_argument, NULL, 'S'},
    {"dry-run", no_argument, NULL, 'n'},
    {"array-task", no_argument, NULL, 'A'},
    {"force", no_argument, NULL, 'f'},
    {"tolerance", required_argument, NULL, 'T'},
    {"array", required_argument, NULL, 'y'},
    {"frame", required_argument, NULL, 'M'},
    {"type", required_argument, NULL, 'Y'},
    {"markdown", no_argument, NULL, 'm'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"quick", no_argument, NULL, 'q'},
    {"against", required_argument, NULL, 'a'},
    {"finest", required_argument, NULL, 'F'},
    {0},
};

static bool read_count(const char *name, const char *text, int least, int most, int *count, Error *error) {
    int64_t value = 0;
    if (!parse_integer(text, &value) || value < least || value > most) {
        return FAIL(error, "--%s takes an integer from %d to %d, not \"%s\"", name, least, most, text);
    }
    *count = (int)value;
    return true;
}

static bool read_backend(const char *text, Options *options, Error *error) {
    options->has_backend = strcasecmp(text, "auto") != 0;
    for (options->backend = 0; options->backend < BACKEND_COUNT; options->backend++) {
        if (strcasecmp(text, backend_names[options->backend]) == 0) return true;
    }
    return !options->has_backend || FAIL(error, "--backend takes auto, gpu, cpu or reference, not \"%s\"", text);
}

static bool read_option(int letter, const char *value, Options *options, Error *error) {
    if (!strchr(options->given, letter)) text_append(options->given, sizeof options->given, "%c", letter);
    options->is_forced |= letter == 'f';
    options->is_strict |= letter == 'S';
    options->is_quick |= letter == 'q';
    options->is_dry_run |= letter == 'n';
    options->is_array_task |= letter == 'A';
    options->wants_markdown |= letter == 'm';
    options->wants_help |= letter == 'h';
    options->wants_version |= letter == 'V';
    switch (letter) {
    case 'o': options->output_folder = value; return value[0] != '\0' || FAIL(error, "-o needs a folder's name");
    case 'a': options->against = value; return value[0] != '\0' || FAIL(error, "--against needs a folder's name");
    case 'y': options->array = value; return true;
    case 'M': options->frame = value; return true;
    case 'Y': options->sample_type = value; return true;
    case 'b': return read_backend(value, options, error);
    case 't': return read_count("threads", value, 1, MAX_THREADS, &options->threads, error);
    case 'j': return read_count("jobs", value, 1, MAX_JOBS_AT_ONCE, &options->jobs, error);
    case 'r': return read_count("ranks", value, 1, MAX_RANKS, &options->ranks, error);
    case 'N': return read_count("nodes", value, 1, MAX_RANKS, &options->nodes, error);
    case 'd': return read_count("device", value, 0, 1023, &options->device, error);
    case 'F':
        return (read_count("finest", value, 1, 4, &options->finest, error) && options->finest != 3) ||
               FAIL(error, "--finest takes 1, 2 or 4, not \"%s\"", value);
    case 'T':
        return (parse_real(value, &options->tolerance) && options->tolerance >= 0) ||
               FAIL(error, "--tolerance takes a number of at least 0, not \"%s\"", value);
    case 's':
        if (options->override_count == MAX_OVERRIDES)
            return FAIL(error, "--set can be given at most %d times", MAX_OVERRIDES);
        options->overrides[options->override_count++] = value;
        return true;
    default: return true;
    }
}

bool parse_options(int argc, char **argv, Options *options, Error *error) {
    *options = (Options){.output_folder = "outputs", .device = -1, .finest = 4};
    int dashes = 1;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0) dashes++;
    for (int letter; (letter = getopt_long(argc, argv, ":o:h", long_options, NULL)) != -1;) {
        if (letter == ':') return FAIL(error, "%s needs a value", argv[optind - 1]);
        if (letter == '?' && optopt != 0 && strncmp(argv[optind - 1], "--", 2) != 0)
            return FAIL(error, "unknown option -%c", optopt);
        if (letter == '?') return FAIL(error, "unknown option %s", argv[optind - 1]);
        if (!read_option(letter, optarg ? optarg : "", options, error)) return false;
    }
    if (optind < argc) options->command = argv[optind++];
    options->operands = argv + optind;
    options->operand_count = argc - optind;
    options->passed_count = (int)max_int64(0, min_int64(argc - dashes - 1, options->operand_count));
    options->passed = argv + argc - options->passed_count;
    return true;
}

bool check_options(const Options *options, const char *allowed, Error *error) {
    for (const struct option *option = long_options; option->name; option++) {
        if (strchr(options->given, option->val) && !strchr(allowed, option->val)) {
            return FAIL(error, "--%s does not apply to %s", option->name, options->command);
        }
    }
    return true;
}
