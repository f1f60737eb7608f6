// mpi_job: rank 1 fails an assertion while the others wait for it.
#include <mpi.h>

#include <cassert>

static void exchange_halo(int rank) {
  [[maybe_unused]] const int halo_width = rank == 1 ? 0 : 4;
  assert(halo_width > 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  exchange_halo(rank);
  return MPI_Finalize();
}
