#include <fftw3.h>
#include <mkl.h>

enum { N = 200 };
static double a[N * N], b[N * N], c[N * N];

int main(void) {
    for (int i = 0; i < N * N; i++) a[i] = i / N, b[i] = i % N;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 0, c, N);
    for (int i = 0; i < N * N; i++)
        if (c[i] != N * (i / N) * (i % N)) return 1;
    fftw_complex in[64] = {{0, 0}, {1, 0}}, out[64];
    fftw_execute(fftw_plan_dft_1d(64, in, out, FFTW_FORWARD, FFTW_ESTIMATE));
    return out[32][0] > -0.999999;
}
