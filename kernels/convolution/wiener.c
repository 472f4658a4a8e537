#include "kernels/convolution/wiener.h"

#include "kernels/runtime/arena.h"
#include <fftw3.h>
#include <math.h>

// A function that is larger than the grid wraps round it.
static void place_psf(const WienerFilter *filter, const int64_t size[RANK], double *grid) {
    const int64_t *taps = filter->taps;
    for (int64_t k = 0; k < size[0] * size[1] * size[2]; k++) grid[k] = 0;
    for (int64_t k = 0; k < taps[0] * taps[1] * taps[2]; k++) {
        const int64_t at[RANK] = {k / taps[2] / taps[1], k / taps[2] % taps[1], k % taps[2]};
        int64_t place = 0;
        for (int axis = 0; axis < RANK; axis++)
            place = place * size[axis] + ((at[axis] - filter->centre[axis]) % size[axis] + size[axis]) % size[axis];
        grid[place] += filter->psf[k];
    }
}

static double second_difference(int64_t frequency, int64_t length) {
    return pow(2 * sin(M_PI * (double)frequency / (double)length), 2);
}

static void invert_spectrum(const WienerFilter *filter, const int64_t size[RANK], fftw_complex *spectrum) {
    const int64_t width = size[LAST] / 2 + 1, count = size[0] * size[1] * width;
    const double volume = (double)(size[0] * size[1] * size[2]);
#pragma omp parallel for schedule(static) if (count > 50000)
    for (int64_t k = 0; k < count; k++) {
        const double penalty = !filter->has_laplacian ? 1
                                                      : second_difference(k / width / size[1], size[0]) +
                                                            second_difference(k / width % size[1], size[1]) +
                                                            second_difference(k % width, size[2]);
        const double re = spectrum[k][0], im = spectrum[k][1],
                     divisor = (re * re + im * im + filter->balance * penalty * penalty) * volume;
        spectrum[k][0] = re / divisor, spectrum[k][1] = -im / divisor;
    }
}

bool wiener_response(const WienerFilter *filter, const int64_t size[RANK], double *response, Error *error) {
    Arena arena = {0};
    const int lengths[RANK] = {(int)size[0], (int)size[1], (int)size[2]};
    fftw_complex *spectrum = ARENA_NEW(&arena, fftw_complex, size[0] * size[1] * (size[LAST] / 2 + 1));
    if (!arena_ok(&arena, error)) return false;
    fftw_plan forward = NULL, backward = NULL;
#pragma omp critical(fftw_planner)
    {
        forward = fftw_plan_dft_r2c(RANK, lengths, response, spectrum, FFTW_ESTIMATE);
        backward = fftw_plan_dft_c2r(RANK, lengths, spectrum, response, FFTW_ESTIMATE);
    }
    const bool ok = (forward && backward) || FAIL(error, "FFTW has no plan for the filter's size");
    if (ok) {
        place_psf(filter, size, response);
        fftw_execute(forward);
        invert_spectrum(filter, size, spectrum);
        fftw_execute(backward);
    }
#pragma omp critical(fftw_planner)
    {
        if (forward) fftw_destroy_plan(forward);
        if (backward) fftw_destroy_plan(backward);
    }
    arena_free(&arena);
    return ok;
}
