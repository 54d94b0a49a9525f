// Usage: dgemm KERNELS. Prints the GFLOP/s of 30 products of 1000 by 1000 matrices, by CPU time.
#include <cblas.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

enum { N = 1000, PRODUCTS = 30 };
static double a[N * N], b[N * N], c[N * N];

int main(int count, char **arguments) {
  if (count != 2 || strcasecmp(openblas_get_corename(), arguments[1]) != 0) {
    fprintf(stderr, "OpenBLAS chose the kernels for %s\n", openblas_get_corename());
    return 1;
  }
  for (int i = 0; i < N * N; i++) a[i] = i % 7, b[i] = i % 5;
  clock_t start = clock();
  for (int i = 0; i < PRODUCTS; i++)
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 0, c, N);
  printf("%.3f\n", 2e-9 * PRODUCTS * N * N * N * CLOCKS_PER_SEC / (clock() - start));
}
