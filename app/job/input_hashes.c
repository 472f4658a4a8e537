#include "app/job/input_hashes.h"

#include "solvers/io/file_set.h"
#include <string.h>

static const Sha256 *find_hash(const KnownInputs *known, Sha256 key) {
    for (int k = 0; k < MAX_KNOWN_INPUTS; k++) {
        if (strcmp(known->files[k].key.hex, key.hex) == 0) return &known->files[k].content;
    }
    return NULL;
}

void recall_hashes(const KnownInputs *known, Job *job) {
    for (Input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        if (input->sha256.hex[0]) continue;
        input->stamp = files_stamp(input->setting->text);
        const Sha256 *hash = find_hash(known, input_key(input));
        if (hash) input->sha256 = *hash;
    }
}

void remember_hashes(const Job *job, KnownInputs *known) {
    for (const Input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        const Sha256 key = input_key(input);
        if (!input->sha256.hex[0] || find_hash(known, key)) continue;
        known->files[known->next].key = key;
        known->files[known->next].content = input->sha256;
        known->next = (known->next + 1) % MAX_KNOWN_INPUTS;
    }
}
