# shellcheck shell=bash
# Solves a system of two equations. Only the first rank gets the solution.
cat >use.c <<'C'
#include <dmumps_c.h>
#include <math.h>
#include <mpi.h>
int main(void) {
    MUMPS_INT rows[] = {1, 1, 2, 2}, columns[] = {1, 2, 1, 2};
    double entries[] = {2, 1, 1, 3}, right[] = {4, 7};
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    DMUMPS_STRUC_C solver = {.job = -1, .par = 1, .comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD)};
    dmumps_c(&solver);
    solver.n = 2, solver.nnz = 4, solver.irn = rows, solver.jcn = columns, solver.a = entries, solver.rhs = right;
    solver.job = 6;
    dmumps_c(&solver);
    return MPI_Finalize() || solver.infog[0] || (rank == 0 && fabs(right[0] - 1) + fabs(right[1] - 2) > 1e-9);
}
C
mpicc use.c -ldmumps -lmumps_common -o use
mpirun --oversubscribe -n 2 ./use
