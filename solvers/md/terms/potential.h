// The interface of a pair style. One called `name` is a line in MD_PAIR_STYLES and these files:
//
//   solvers/md/terms/name_keys.h          NAME_PAIR_KEYS and NAME_ENTRY_KEYS, the keys that no other style has
//   solvers/md/terms/name.c               name_style: the keys that apply, its reach, and its loader
//   validation/reference/md/terms/name.c  name_pairs
//
// A function of distance alone needs nothing from the engines: see morse.c.
#pragma once

#include "solvers/md/md.h"

// Both tables are [type_count][type_count] and symmetric, with NULL where nothing is given. An entry overrides a row.
typedef struct {
    Setting *group; // md.pair
    int type_count;
    Setting **entries;           // of md.pair.coefficients
    const CoefficientRow **rows; // of the data file
    MdProblem *md;
    Arena *arena;
    Faults *faults;
} PairInput;

// The lists of names end with NULL.
typedef struct {
    const char *const *options;                 // the keys of md.pair that apply
    const char *const *needed, *const *allowed; // in an entry of md.pair.coefficients
    const char *const *file_styles;             // LAMMPS's names for it, if a data file can hold its coefficients
    int most_types;
    int reach;   // see MdModel.pair_reach
    double skin; // the default, in length scales
    // Its file has elements, which are matched to the types and may give their masses. It takes no bonds or charges.
    bool is_of_elements;

    // Fills the model's pair form and its tables, cutoff and scales, or reports faults.
    bool (*load)(const PairInput *input);
} PairStyle;

#define DECLARE_PAIR_STYLE(NAME, name) extern const PairStyle name##_style;
MD_PAIR_STYLES(DECLARE_PAIR_STYLE)

// By its PairStyleName.
const PairStyle *pair_style_at(int64_t index);

// For use as `return REFUSE(input, setting, ...)`.
#define REFUSE(input, setting, ...) (setting_fault((input)->faults, setting, __VA_ARGS__), false)

// md.pair.cutoff, which is 2.5 by default in lj units, and otherwise 0.
double default_pair_cutoff(const PairInput *input);

// An entry's own cutoff, or else `default_value`, which is recorded unless it is 0.
double entry_cutoff(const PairInput *input, Setting *entry, double default_value);

// As in LAMMPS, a pair's own cutoff wins over md.pair.cutoff. One in a data file is easily overlooked.
void note_file_cutoff(const PairInput *input, double own);

// Logs the coefficients that a pair runs with, and where they are from. If the deck has no entry for the pair, the
// resolved deck gets one, which is returned. `keys` ends with NULL. Call it for the pairs with a <= b, in order.
Setting *record_pair(const PairInput *input, int a, int b, const char *const *keys, const double values[],
                     const char *source);

// "the deck", "the data file" or "the default"; NULL if nothing gives the pair at `index`.
const char *source_of_pair(const PairInput *input, int index);

// Reports that nothing gives the pair at `index`, and returns false. `keys` is the rest of an entry that would.
bool refuse_missing_pair(const PairInput *input, int index, const char *keys);

// Reads and records the pair at `index` for a style that does not mix. `keys` are its coefficients in the order of a
// data file, then "cutoff", then NULL. The cutoff is 0 if nothing gives one.
bool read_formula_pair(const PairInput *input, int index, const char *const *keys, double values[]);

// Multiplies energies in the unit system `from` to give them in `to`. 0 if they do not convert.
double energy_conversion(const char *from, const Units *to);

// The unit system that follows "UNITS:" in the first line of a potential file, or "".
Label units_of_title(const char *title);
