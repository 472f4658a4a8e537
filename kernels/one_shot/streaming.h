// Writing a result that is too large for the CPU's caches. An ordinary store first reads the cache line that it is
// about to overwrite, which adds half to the traffic of a copy. For sources that are compiled for each instruction set.
#pragma once

#include "kernels/one_shot/task.h"
#include "kernels/runtime/isa.h"
#include <string.h>

#if VECTOR_BYTES > 16
#include <immintrin.h>
#endif

// Copies part of the task's result into place. Any alignment will do.
POINTWISE void write_result(const ArrayTask *task, void *to, const void *from, int64_t bytes) {
    int64_t done = 0;
#if VECTOR_BYTES > 16
    if (task->result_bytes > (32 << 20)) {
        done = min_int64(bytes, (int64_t)(-(uintptr_t)to % CACHE_LINE_BYTES));
        if (done > 0) memcpy(to, from, (size_t)done);
        for (const int64_t end = bytes - (bytes - done) % CACHE_LINE_BYTES; done < end;
             done += (int64_t)sizeof(__m256i))
            _mm256_stream_si256((void *)((char *)to + done),
                                _mm256_loadu_si256((const void *)((const char *)from + done)));
    }
#endif
    (void)task;
    if (done < bytes) memcpy((char *)to + done, (const char *)from + done, (size_t)(bytes - done));
}

// Each thread calls this after its last write, before another may read the result.
POINTWISE void finish_result(void) {
#if VECTOR_BYTES > 16
    _mm_sfence();
#endif
}
