// Arrays in text files: columns of numbers, apart by spaces, commas or semicolons.
#include "solvers/support/array_formats.h"

#include "solvers/support/line_reader.h"
#include "solvers/support/text.h"
#include <inttypes.h>
#include <string.h>
#include <strings.h>

typedef struct {
    LineReader reader;
    int64_t column;        // that is wanted, or negative for all
    int64_t rows, columns; // so far
    bool has_heading;
    RowShape shape;
    Arena *arena;
    FileArray *array;
} Table;

static bool parse_sample(const char *field, double *value) {
    const char *word = field + (*field == '+' || *field == '-');
    const bool is_infinite = strcasecmp(word, "inf") == 0 || strcasecmp(word, "infinity") == 0;
    *value = is_infinite ? (*field == '-' ? -INFINITY : INFINITY) : NAN;
    return is_infinite || strcasecmp(word, "nan") == 0 || parse_real(field, value);
}

// Cuts off the next field, or returns NULL. Between two separators that are not blanks, a field is empty.
static char *next_field(char **rest, const char *separators) {
    if (!*rest) return NULL;
    char *field = *rest + strspn(*rest, " \t");
    if (!*field && separators[0] == ' ') return NULL;
    char *end = field + strcspn(field, separators);
    *rest = *end ? end + 1 : NULL;
    while (end > field && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    return field;
}

// The first line may name the columns. With semicolons, a comma is a decimal point.
static bool read_row(Table *table, char *line, Error *error) {
    const char *separators = strchr(line, ';') ? ";" : strchr(line, ',') ? "," : " \t", *last = "";
    for (char *comma = line; separators[0] == ';' && (comma = strchr(comma, ',')) != NULL;) *comma = '.';
    FileArray *array = table->array;
    const int64_t count_before = array->count;
    int64_t column = 0;
    for (const char *field; (field = next_field(&line, separators)) != NULL; column++) {
        double value = 0;
        last = field;
        if (table->column >= 0 && column != table->column) continue;
        if (!parse_sample(field, &value)) {
            if (table->rows > 0 || table->has_heading || array->count > count_before)
                return FAIL_AT_LINE(&table->reader, error,
                                    "\"%.40s\" is not a number; \"column\" picks one column of a table, and for raw "
                                    "binary, give both \"shape\" and \"type\"",
                                    field);
            table->has_heading = true;
            return true;
        }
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
