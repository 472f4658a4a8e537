// The solvers, in the order in which users see them. The driver, the build, the tests, the examples, completion and the
// manual page all follow from this list. docs/architecture.md says which folders and names an entry needs.
//
// CMake and run.sh read this file too, so each entry has a line to itself.
SOLVER(md)
SOLVER(atmosphere)
SOLVER(storm)
SOLVER(shallow_water)
SOLVER(cosmo)
SOLVER(wave)
SOLVER(survey)
SOLVER(stencil)
SOLVER(convolution)
SOLVER(reduction)
SOLVER(matmul)
SOLVER(conv_layer)
SOLVER(transpose)
SOLVER(scan)
SOLVER(resample)
SOLVER(monte_carlo)
