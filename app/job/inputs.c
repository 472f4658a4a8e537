#include "app/job/inputs.h"

#include "solvers/io/file_set.h"
#include <string.h>

Sha256 input_key(const Input *input) {
    return text_sha256(format_path("%s %s", input->stamp.text, input->setting->text).text);
}

bool input_is_unchanged(const Input *input, Error *error) {
    return strcmp(files_stamp(input->setting->text).text, input->stamp.text) == 0 ||
           FAIL(error, "%s changed while the job was reading it; run the job again, and leave the file alone",
                input->setting->text);
}

// A deck may name one file several times, for several of its datasets.
static void *hash_inputs(void *opaque) {
    Hashing *hashing = opaque;
    for (int k = 0; hashing->ok && k < hashing->count; k++) {
        Input *input = hashing->inputs[k];
        int same = 0;
        while (same < k && strcmp(input_key(hashing->inputs[same]).hex, input_key(input).hex) != 0) same++;
        if (same < k) input->sha256 = hashing->inputs[same]->sha256;
        if (same == k) hashing->ok = files_sha256(input->setting->text, &input->sha256, &hashing->error);
    }
    return NULL;
}

void hashing_begin(Hashing *hashing, Input *inputs, int count) {
    *hashing = (Hashing){.ok = true};
    for (Input *input = inputs; input < inputs + count; input++) {
        if (input->sha256.hex[0]) continue;
        input->stamp = files_stamp(input->setting->text);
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
