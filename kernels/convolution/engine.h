// A back end that runs one shape of convolution again and again. It has slots, each with an input and an output, so
// that one tile can be fetched while the next is worked on.
#pragma once

#include "kernels/convolution/recipe.h"
#include "kernels/runtime/error.h"

C_LINKAGE_BEGIN

enum { MAX_SLOTS = 2 };

typedef struct {
    ConvolutionShape shape;
    Recipe recipe;
    const void *kernels; // as many as are stored
    int slots, threads;
    ImageModel model;        // if the shape deconvolves
    double planning_seconds; // for which FFTW may time its candidates
} EngineOrder;

// Arrays on the host are packed samples of the engine's precision, and finite.
typedef struct {
    bool (*describe)(Hardware *hardware, double *free_bytes, Error *error);
    // Makes the plans and the kernels' spectra, and says how long those took. Returns NULL on failure.
    void *(*create)(const EngineOrder *order, double *planning_seconds, Error *error);
    // The input must stay as it is until the slot is loaded again. A GPU copies pinned memory in the background.
    bool (*load)(void *engine, int slot, const void *input, Error *error);
    // May return before the run is done.
    bool (*start)(void *engine, int slot, int64_t first_kernel, Error *error);
    // Waits for the slot. Adds the time of any run that it had started, without the transfers.
    bool (*finish)(void *engine, int slot, double *seconds, Error *error);
    // Bytes of a finished slot's output.
    bool (*fetch)(void *engine, int slot, int64_t first, int64_t count, void *bytes, Error *error);
    // Richardson-Lucy's estimate is the output of the first slot.
    bool (*set_estimate)(void *engine, const void *estimate, Error *error);
    void (*destroy)(void *engine);
} ConvolutionEngine;

// NULL for the GPU in a build without CUDA.
const ConvolutionEngine *cpu_convolution(Precision precision);
const ConvolutionEngine *gpu_convolution(Precision precision);

C_LINKAGE_END
