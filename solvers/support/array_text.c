// Arrays in text files: columns of numbers, apart by spaces, commas or semicolons.
#include "solvers/support/array_formats.h"

#include "solvers/support/line_reader.h"
#include "solvers/support/text.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { MOST_HEADINGS = 3 };

typedef struct {
    LineReader reader;
    int64_t column;        // that is wanted, or negative for all
    int64_t rows, columns; // so far
    int headings;
    RowShape shape;
    Arena *arena;
    FileArray *array;
} Table;

// An empty cell is missing, as pandas writes it.
static bool parse_sample(const char *field, double *value) {
    const char *word = field + (*field == '+' || *field == '-');
    const bool is_infinite = strcasecmp(word, "inf") == 0 || strcasecmp(word, "infinity") == 0;
    *value = is_infinite ? (*field == '-' ? -INFINITY : INFINITY) : NAN;
    return is_infinite || !*field || strcasecmp(word, "nan") == 0 || strcmp(field, "NA") == 0 ||
           parse_real(field, value);
}

// Cuts off the next field, without its blanks and quotes, or returns NULL.
static char *next_field(char **rest, const char *separators) {
    if (!*rest) return NULL;
    char *field = *rest + strspn(*rest, separators[0] == '\t' ? " " : " \t");
    if (!*field && separators[0] == ' ') return NULL;
    char *closing = *field == '"' ? strchr(field + 1, '"') : NULL, *end = closing ? closing : field;
    end += strcspn(end, separators);
    *rest = *end ? end + 1 : NULL;
    while (end > field && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *(closing ? closing : end) = '\0';
    return field + (closing != NULL);
}

// Tabs are separators of their own only if no field is set apart by spaces.
static const char *separators_of(const char *line) {
    return strchr(line, ';') ? ";" : strchr(line, '\t') && !strchr(line, ' ') ? "\t" : strchr(line, ',') ? "," : " \t";
}

// The first lines may name the columns; pandas leaves the first name empty. A comma that is no separator is a decimal
// point.
static bool read_row(Table *table, char *line, Error *error) {
    const char *separators = separators_of(line), *last = "";
    for (char *comma = line; separators[0] != ',' && (comma = strchr(comma, ',')) != NULL;) *comma = '.';
    FileArray *array = table->array;
    const bool may_be_heading = table->rows == 0 && table->headings < MOST_HEADINGS;
    int64_t column = 0;
    for (const char *field; (field = next_field(&line, separators)) != NULL; column++) {
        if (!*field && !line && column > 0 && column != table->column && (table->rows == 0 || column == table->columns))
            break; // a trailing separator
        double value = 0;
        const bool is_wanted = table->column < 0 || column == table->column,
                   is_number = !is_wanted || parse_sample(field, &value);
        if (may_be_heading && array->count == 0 &&
            (!is_number || (column == 0 && !*field && line && separators[0] != '\t'))) {
            table->headings++;
            return true;
        }
        if (!is_number)
            return FAIL_AT_LINE(&table->reader, error,
                                "\"%.40s\" is not a number; \"column\" picks one column of a table, and for raw "
                                "binary, give both \"shape\" and \"type\"",
                                field);
        last = field;
        if (!is_wanted) continue;
        array->values = arena_extend(table->arena, array->values, array->count, sizeof value);
        if (!arena_ok(table->arena, error)) return false;
        array->values[array->count++] = value;
    }
    if (table->rows++ == 0) table->columns = column;
    if (column <= table->column)
        return FAIL_AT_LINE(&table->reader, error, "has %" PRId64 " columns, and they count from 0", column);
    return (column == table->columns ||
            FAIL_AT_LINE(&table->reader, error, "has %" PRId64 " columns, and the rows before it have %" PRId64, column,
                         table->columns)) &&
           check_row_is_whole(&table->reader, &table->shape, (int)column, last, error);
}

bool read_text_array(const char *path, int64_t column, Arena *arena, StoredArray *stored, Error *error) {
    FileArray *array = &stored->array;
    Table table = {.column = column, .arena = arena, .array = array};
    bool ok = line_reader_open(&table.reader, path, error) && line_reader_next(&table.reader, error);
    for (; ok && table.reader.line; ok = ok && line_reader_next(&table.reader, error)) {
        char *line = table.reader.line;
        line[strcspn(line, "#%")] = '\0';
        ok = line[strspn(line, " \t")] == '\0' || read_row(&table, line, error);
    }
    line_reader_close(&table.reader);
    array->rank = column < 0 && table.columns > 1 && table.rows > 1 ? 2 : 1;
    array->shape[0] = array->rank == 2 ? table.rows : array->count;
    array->shape[1] = table.columns;
    return ok && (array->count > 0 ||
                  FAIL(error, "it is empty, or has no numbers; for raw binary, give both \"shape\" and \"type\""));
}
