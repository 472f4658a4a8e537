// The symbols of the chemical elements.
#pragma once

#include <stdint.h>

// NULL if there is no such element.
const char *element_symbol(int64_t atomic_number);

// The standard atomic weight in g/mol, or for an element that has none, the mass number of a long-lived isotope.
// `atomic_number` must be an element's.
double atomic_weight(int atomic_number);

// Of a species such as "Cu", "CU" or "Cu_2". 0 if it names no element, or is NULL.
int atomic_number_of(const char *name);
