// Heat spreads from the top edge of a plate, whose rows are dealt out to the ranks. All ranks load
// the same kernels at once: one compiles each, and the others take it from the cache.
//
//     mpiexec -n RANKS ./heat [FIELD]      FIELD gets the final temperatures, as raw doubles
#include <foldc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 37, COLS = 50 }; // the rows between the top and bottom edges; columns with the sides
static const double tolerance = 1e-2;

// The functions that foldc would declare in a header.
typedef int Diffuse(const double *u, double *v, int64_t h, int64_t w);
typedef int Residual(const double *u, const double *v, double *change, int64_t cells);

static void require(int holds, const char *message) {
    if (holds) return;
    fprintf(stderr, "heat: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static foldc_any_function *load(const char *name) {
    foldc_option options[] = {{FOLDC_SPEC_FILE, "heat.fold"}, {FOLDC_KERNEL, name}};
    foldc_kernel *kernel;
    foldc_any_function *function = NULL;
    int status = foldc_load(options, 2, &kernel) || foldc_function(kernel, &function);
    require(status == FOLDC_OK, foldc_error());
    foldc_release(kernel);
    return function;
}

// Rows 1 to `rows` are this rank's own, and rows 0 and rows + 1 are ghosts.
static void exchange_halos(double (*u)[COLS], int rows, int rank, int ranks) {
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(u[1], COLS, MPI_DOUBLE, above, 0, u[rows + 1], COLS, MPI_DOUBLE, below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(u[rows], COLS, MPI_DOUBLE, below, 1, u[0], COLS, MPI_DOUBLE, above, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void save(const char *path, const double *own, int first, int rows) {
    MPI_File file;
    int flags = MPI_MODE_CREATE | MPI_MODE_WRONLY;
    int failed = MPI_File_open(MPI_COMM_WORLD, path, flags, MPI_INFO_NULL, &file) ||
                 MPI_File_set_size(file, (MPI_Offset)sizeof(double[ROWS][COLS])) ||
                 MPI_File_write_at(file, first * (MPI_Offset)sizeof(double[COLS]), own, rows * COLS,
                                   MPI_DOUBLE, MPI_STATUS_IGNORE) ||
                 MPI_File_close(&file);
    require(!failed, "cannot write the field");
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(ranks <= ROWS, "there are more ranks than rows");
    Diffuse *diffuse = (Diffuse *)load("diffuse");
    Residual *residual = (Residual *)load("residual");

    static double fields[2][ROWS + 2][COLS];
    int first = ROWS * rank / ranks, rows = ROWS * (rank + 1) / ranks - first, steps = 0;
    for (int col = 0; rank == 0 && col < COLS; col++) fields[0][0][col] = fields[1][0][col] = 100;
    double change = 0;
    do {
        double(*u)[COLS] = fields[steps % 2], (*v)[COLS] = fields[(steps + 1) % 2], own_change = 0;
        exchange_halos(u, rows, rank, ranks);
        int status = diffuse(u[0], v[0], rows + 2, COLS) ||
                     residual(u[1], v[1], &own_change, (int64_t)rows * COLS);
        require(status == FOLDC_OK, "a kernel refused its arguments");
        MPI_Allreduce(&own_change, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        steps++;
    } while (change > tolerance);

    if (rank == 0) printf("settled after %d steps, with a last change of %.6f\n", steps, change);
    if (argc > 1) save(argv[1], fields[steps % 2][1], first, rows);
    MPI_Finalize();
    return 0;
}
