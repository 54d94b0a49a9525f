/* Each rank transforms a constant signal, and the ranks add up the energy of their spectra. Two ranks print 320. */
#include <cblas.h>
#include <fftw3.h>
#include <mpi.h>
#include <stdio.h>

enum { N = 8 };

int main(void) {
    int rank;
    double signal[N], spectrum[N], total;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fftw_plan plan = fftw_plan_r2r_1d(N, signal, spectrum, FFTW_R2HC, FFTW_ESTIMATE);
    for (int i = 0; i < N; i++) signal[i] = rank + 1;
    fftw_execute(plan);
    double energy = cblas_ddot(N, spectrum, 1, spectrum, 1);
    MPI_Reduce(&energy, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("energy %.0f\n", total);
    return MPI_Finalize();
}
