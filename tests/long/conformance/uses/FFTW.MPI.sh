# shellcheck shell=bash
# Transforms a square of ones, of which each of two ranks holds a half.
cat >use.c <<'C'
#include <fftw3-mpi.h>
int main(void) {
    ptrdiff_t rows, first;
    MPI_Init(0, 0);
    fftw_mpi_init();
    fftw_complex *data = fftw_alloc_complex(fftw_mpi_local_size_2d(4, 4, MPI_COMM_WORLD, &rows, &first));
    fftw_plan plan = fftw_mpi_plan_dft_2d(4, 4, data, data, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int i = 0; i < rows * 4; i++) data[i][0] = 1, data[i][1] = 0;
    fftw_execute(plan);
    return MPI_Finalize() || rows != 2 || data[0][0] != (first ? 0 : 16);
}
C
mpicc use.c -lfftw3_mpi -lfftw3 -o use
mpirun --oversubscribe -n 2 ./use
