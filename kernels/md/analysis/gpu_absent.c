#include "kernels/md/analysis/analyser.h"
#include "kernels/md/analysis/transport.h"

#include <stddef.h>

const MdAnalyser *md_gpu_analyser(void) { return NULL; }
const TransportKernels *md_gpu_transport(void) { return NULL; }
