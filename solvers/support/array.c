#include "solvers/support/array.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

size_t element_size(ElementType type) {
    return type == ELEMENT_BYTE ? 1 : type == ELEMENT_FLOAT32 || type == ELEMENT_INT32 ? 4 : 8;
}

double element_value(ElementType type, const void *values, int64_t index) {
    switch (type) {
    case ELEMENT_FLOAT64: return ((const double *)values)[index];
    case ELEMENT_FLOAT32: return ((const float *)values)[index];
    case ELEMENT_INT64: return (double)((const int64_t *)values)[index];
    case ELEMENT_INT32: return ((const int32_t *)values)[index];
    case ELEMENT_BYTE: break;
    }
    return ((const uint8_t *)values)[index];
}

int64_t array_row_elements(const ArrayInfo *array) {
    int64_t elements = 1;
    for (int axis = 1; axis < array->rank; axis++) elements *= array->axes[axis].length;
    return elements;
}

int64_t array_elements(const ArrayInfo *array) { return array->axes[0].length * array_row_elements(array); }

void name_element(const ArrayInfo *array, int64_t index, char *text, size_t size) {
    int64_t stride = array_elements(array);
    size_t used = 0;
    for (int k = 0; k < array->rank && used < size; k++) {
        const Axis *axis = &array->axes[k];
        stride /= axis->length;
        const int64_t place = index / stride % axis->length;
        const char *comma = k == 0 ? "" : ", ";
        used += (size_t)(axis->letters
                             ? snprintf(text + used, size - used, "%s%s %c", comma, axis->name, axis->letters[place])
                             : snprintf(text + used, size - used, "%s%s %" PRId64, comma, axis->name,
                                        axis->labels ? axis->labels[place] : place));
    }
}

void copy_rows(const ArrayInfo *array, const void *whole, int64_t first_row, int64_t row_count, void *rows) {
    const size_t row_bytes = (size_t)array_row_elements(array) * element_size(array->type);
    memcpy(rows, (const char *)whole + (size_t)first_row * row_bytes, (size_t)row_count * row_bytes);
}
