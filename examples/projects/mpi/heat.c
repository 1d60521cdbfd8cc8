// Heat spreads from the top edge of a plate, whose rows are dealt out to the ranks. All ranks load
// the same kernels at once: one compiles each, and the others take it from the cache.
//
// A halo that is several rows deep lasts for as many steps. Each step spoils one more of its rows,
// from the outside in, so a rank's own rows get the bits that a single process would give them.
//
//     mpiexec -n RANKS ./heat [FIELD [DEPTH]]    FIELD gets the final temperatures, as raw doubles
#include <foldc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 37, COLS = 50 }; // the rows between the top and bottom edges; columns with the sides
enum { DEPTH = 4, STEPS_PER_CHECK = 25 };
static const double tolerance = 0.25;

// The functions that foldc would declare in a header.
typedef int Advance(double *u, int64_t steps, int64_t h, int64_t w);
typedef int Residual(const double *u, double *seen, double *change, int64_t cells);

static int least(int a, int b) {
    return a < b ? a : b;
}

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

// The halos are the `depth` rows before this rank's own, and as many after them.
static void exchange_halos(double (*own)[COLS], int rows, int depth, int above, int below) {
    int cells = depth * COLS;
    MPI_Sendrecv(own, cells, MPI_DOUBLE, above, 0, own + rows, cells, MPI_DOUBLE, below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(own + rows - depth, cells, MPI_DOUBLE, below, 1, own - depth, cells, MPI_DOUBLE,
                 above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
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
    long asked = argc > 2 ? strtol(argv[2], NULL, 10) : DEPTH;
    require(asked >= 1 && asked <= ROWS, "the depth must be between 1 and the number of rows");
    int depth = least((int)asked, ROWS / ranks); // a halo comes from one neighbour
    Advance *advance = (Advance *)load("advance");
    Residual *residual = (Residual *)load("residual");

    static double field[3 * ROWS][COLS], seen[ROWS][COLS];
    double(*own)[COLS] = field + depth, change = 0;
    int first = ROWS * rank / ranks, rows = ROWS * (rank + 1) / ranks - first, steps = 0;
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    for (int col = 0; rank == 0 && col < COLS; col++) own[-1][col] = 100;
    do {
        for (int left = STEPS_PER_CHECK; left > 0; left -= depth) {
            int now = least(left, depth);
            // The plate's edge is one row, which must be the outermost to stay as it is.
            int top = above == MPI_PROC_NULL ? 1 : now, bottom = below == MPI_PROC_NULL ? 1 : now;
            exchange_halos(own, rows, now, above, below);
            require(advance(own[-top], now, top + rows + bottom, COLS) == FOLDC_OK,
                    "a step failed");
        }
        double own_change = 0;
        int status = residual(own[0], seen[0], &own_change, (int64_t)rows * COLS);
        require(status == FOLDC_OK, "the residual failed");
        MPI_Allreduce(&own_change, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        steps += STEPS_PER_CHECK;
    } while (change > tolerance);

    if (rank == 0) printf("settled after %d steps, with a last change of %.6f\n", steps, change);
    if (argc > 1) save(argv[1], own[0], first, rows);
    MPI_Finalize();
    return 0;
}
