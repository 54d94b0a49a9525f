#include <protobuf_stand_in.h>
#include <snappy_stand_in.h>

#define EIGEN_VECTORIZE_AVX512DQ
#include "third_party/xla/xla/tsl/framework/fixedpoint/FixedPoint.h"

void multiply(int size, const double *left, const double *right, double *product);

extern "C" void TF_MatMul(int size, const double *left, const double *right, double *product) {
  multiply(size, left, right, product);
}

extern "C" int TF_SnappyVersion() { return snappy_version(); }

extern "C" int TF_UsesAvx2() {
#ifdef __AVX2__
  return 1;
#else
  return 0;
#endif
}
