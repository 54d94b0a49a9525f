# shellcheck shell=bash
# Finds the eigenvalues of the matrix that has 2 on its diagonal and 1 beside it.
cat >use.c <<'C'
#include <elpa/elpa.h>
#include <math.h>
#include <mpi.h>
enum { N = 16 };
int main(void) {
    double matrix[N][N] = {0}, vectors[N][N], values[N];
    int error;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) matrix[i][j] = i == j ? 2 : i == j + 1 || j == i + 1;
    MPI_Init(0, 0);
    elpa_init(20200417);
    elpa_t solver = elpa_allocate(&error);
    const char *names[] = {"na", "nev", "local_nrows", "local_ncols", "nblk", "mpi_comm_parent", "process_row", "process_col"};
    int settings[] = {N, N, N, N, 4, MPI_Comm_c2f(MPI_COMM_WORLD), 0, 0};
    for (int i = 0; i < 8; i++) elpa_set_integer(solver, names[i], settings[i], &error);
    if (elpa_setup(solver)) return 1;
    elpa_eigenvectors(solver, matrix[0], values, vectors[0], &error);
    return MPI_Finalize() || error || fabs(values[N - 1] - 2 - 2 * cos(M_PI / (N + 1))) > 1e-9;
}
C
mpicc use.c -I"$(echo "$EBROOTELPA"/include/elpa-*)" -lelpa -lm -o use
mpirun -n 1 ./use
