# shellcheck shell=bash
# Asks reticulate's Python for a sum, adds over two ranks, and has Rserve greet a client on loopback.
Rscript -e 'stopifnot(reticulate::py_eval("2 + 3") == 5)'
mpirun --oversubscribe -n 2 Rscript -e 'library(Rmpi); stopifnot(mpi.allreduce(1L, type = 1, comm = 0) == 2); mpi.quit()'
Rscript -e 'Rserve::run.Rserve(port = 6312)' &>log &
trap 'kill $!' EXIT
until (: </dev/tcp/127.0.0.1/6312) 2>/dev/null; do sleep 1; done
head -c 4 </dev/tcp/127.0.0.1/6312 | grep Rsrv
