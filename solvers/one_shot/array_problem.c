#include "solvers/one_shot/array_problem.h"

void add_input(ArrayProblem *arrays, const Operand *operand) {
    ArrayTask *task = arrays->task;
    const int index = task->inputs[0].values != NULL;
    task->inputs[index].values = operand->values;
    task->inputs[index].bytes = operand->count * (int64_t)element_size(operand->type);
}

bool add_result(ArrayProblem *arrays, ArrayInfo result, const Setting *group, Arena *arena, Faults *faults) {
    double bytes = (double)element_size(result.type);
    for (int k = 0; k < result.rank; k++) bytes *= (double)result.axes[k].length;
    if (bytes > 0x1p50) {
        setting_fault(faults, group, "the result would take %s; make the problem smaller", format_bytes(bytes).text);
        return false;
    }
    result.roles |= ROLE_RESULT;
    arrays->task->result_bytes += (int64_t)bytes;
    if (result.per_site) arrays->problem.site_count = array_elements(&result) / result.per_site;
    return problem_add_array(&arrays->problem, result, arena) >= 0;
}

bool check_deck_method(const ArrayProblem *arrays, const Setting *group, Faults *faults) {
    Error error;
    const int method = resolved_method(arrays, arrays->problem.variant);
    if (!arrays->check_method || arrays->check_method(arrays->task, method, &error)) return true;
    setting_fault(faults, setting_find(group, "method"), "%s", error.message);
    return false;
}
