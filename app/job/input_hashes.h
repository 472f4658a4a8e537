// The hashes that the check of a batch has taken, so that no job of the command takes them again.
#pragma once

#include "app/job/job.h"

enum { MAX_KNOWN_INPUTS = 256 };

// The hashes of the latest input files, which the jobs of a sweep mostly share. Zeroed for none.
typedef struct KnownInputs {
    struct {
        Sha256 key; // of the file's path and stamp
        Sha256 content;
    } files[MAX_KNOWN_INPUTS];
    int next;
} KnownInputs;

// Gives the inputs of a job that has been read the hashes that are known, if their files are unchanged.
void recall_hashes(const KnownInputs *known, Job *job);
void remember_hashes(const Job *job, KnownInputs *known);
