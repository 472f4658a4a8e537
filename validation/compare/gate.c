// The mutexes and the condition are plain ones, on which no call can fail.
#include "validation/compare/gate.h"

#include "solvers/io/hdf5/h5.h"
#include <omp.h>

void gate_take_file(Gate *gate) { (void)pthread_mutex_lock(&gate->file); }
void gate_give_file(Gate *gate) { (void)pthread_mutex_unlock(&gate->file); }

void gate_begin_read(Gate *gate) {
    if (!gate) return;
    gate_take_file(gate);
    h5_lock();
}

bool gate_end_read(Gate *gate, bool ok) {
    if (!gate) return ok;
    h5_unlock();
    gate_give_file(gate);
    return ok;
}

// Idle OpenMP threads still count against the cores, and libgomp would then slow the baseline of a job that is timed.
void gate_rest(Gate *gate) {
    (void)omp_pause_resource_all(omp_pause_soft); // fails only inside a parallel region
    gate->is_working = false;
    (void)pthread_cond_broadcast(&gate->changed);
}

bool gate_pass(Gate *gate) {
    if (!gate) return true;
    (void)pthread_mutex_lock(&gate->lock);
    const bool was_working = gate->is_working;
    while (gate->is_paused && !gate->is_cancelled) {
        gate_rest(gate);
        (void)pthread_cond_wait(&gate->changed, &gate->lock);
    }
    gate->is_working = was_working;
    const bool may_go_on = !gate->is_cancelled;
    (void)pthread_mutex_unlock(&gate->lock);
    return may_go_on;
}

void gate_pause(Gate *gate) {
    (void)pthread_mutex_lock(&gate->lock);
    gate->is_paused = true;
    while (gate->is_working) (void)pthread_cond_wait(&gate->changed, &gate->lock);
    (void)pthread_mutex_unlock(&gate->lock);
}

void gate_resume(Gate *gate) {
    (void)pthread_mutex_lock(&gate->lock);
    gate->is_paused = false;
    (void)pthread_cond_broadcast(&gate->changed);
    (void)pthread_mutex_unlock(&gate->lock);
}
