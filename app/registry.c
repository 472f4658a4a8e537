#include "app/registry.h"

#include <strings.h>

const char *const backend_names[] = {"reference", "cpu", "gpu", NULL};
const char *const precision_names[] = {"double", "mixed", "single", NULL};

const Registered *registry_find(const char *name) {
    for (int k = 0; name && k < registry_count; k++) {
        if (strcasecmp(registry[k].solver->schema->name, name) == 0) return &registry[k];
    }
    return NULL;
}

const Stepper *stepper_for(const Registered *entry, Backend backend) {
    return backend == BACKEND_REFERENCE ? &entry->reference->stepper : entry->solver->tuned;
}
