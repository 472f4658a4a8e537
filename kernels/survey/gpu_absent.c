// Stands for the GPU's kernels in a build without CUDA.
#include "kernels/runtime/precision.h"
#include "kernels/survey/survey.h"

const SurveyKernels PRECISION_NAME(survey_gpu) = {0};
