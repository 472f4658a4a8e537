#include "app/job/input_hashes.h"

#include <string.h>

static Sha256 key_of(const Input *input) {
    return text_sha256(format_path("%s %s", input->stamp.text, input->setting->text).text);
}

static const Sha256 *find_hash(const KnownInputs *known, Sha256 key) {
    for (int k = 0; k < MAX_KNOWN_INPUTS; k++) {
        if (strcmp(known->files[k].key.hex, key.hex) == 0) return &known->files[k].content;
    }
    return NULL;
}

void recall_hashes(const KnownInputs *known, Job *job) {
    for (Input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        if (input->sha256.hex[0]) continue;
        input->stamp = file_stamp(input->setting->text);
        const Sha256 *hash = find_hash(known, key_of(input));
        if (hash) input->sha256 = *hash;
    }
}

void remember_hashes(const Job *job, KnownInputs *known) {
    for (const Input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        const Sha256 key = key_of(input);
        if (!input->sha256.hex[0] || find_hash(known, key)) continue;
        known->files[known->next].key = key;
        known->files[known->next].content = input->sha256;
        known->next = (known->next + 1) % MAX_KNOWN_INPUTS;
    }
}

// A deck may name one file several times, for several of its datasets.
static void *hash_inputs(void *opaque) {
    Hashing *hashing = opaque;
    for (int k = 0; hashing->ok && k < hashing->count; k++) {
        Input *input = hashing->inputs[k];
        int same = 0;
        while (same < k && strcmp(key_of(hashing->inputs[same]).hex, key_of(input).hex) != 0) same++;
        if (same < k) input->sha256 = hashing->inputs[same]->sha256;
        if (same == k) hashing->ok = file_sha256(input->setting->text, &input->sha256, &hashing->error);
    }
    return NULL;
}

void hashing_begin(Hashing *hashing, Job *job) {
    *hashing = (Hashing){.ok = true};
    for (Input *input = job->inputs; input < job->inputs + job->input_count; input++) {
        if (input->sha256.hex[0]) continue;
        input->stamp = file_stamp(input->setting->text);
        hashing->inputs[hashing->count++] = input;
    }
    hashing->has_thread = hashing->count > 0 && pthread_create(&hashing->thread, NULL, hash_inputs, hashing) == 0;
}

bool hashing_end(Hashing *hashing, Error *error) {
    if (hashing->has_thread) {
        (void)pthread_join(hashing->thread, NULL); // it fails only for a thread that is not ours
    } else {
        hash_inputs(hashing);
    }
    if (!hashing->ok) *error = hashing->error;
    return hashing->ok;
}
