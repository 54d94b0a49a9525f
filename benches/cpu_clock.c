// Preloaded, this has an MPI program count only the time that it spends on the CPU.
#include <time.h>

double MPI_Wtime(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}
