// A hand-written kernel that uses all of <foldc/block.h>, with no barrier of its own. With
// WARP_SIZE defined, it runs on the simulator in blocks of many shapes.
#ifdef WARP_SIZE
#include "sim/fibre.c.in"
#include "sim/simulator.c.in"
#define __global__
struct float4 {
    float x, y, z, w;
};
#endif

#include <foldc/block.h>

// Sets wrong[i] if check number i fails in any thread.
__global__ void collect(int *wrong) {
    const int n = (int)(blockDim.x * blockDim.y * blockDim.z), total = n * (n - 1) / 2;
    const int t = (int)(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
    int check = 0;
    const auto expect = [&](bool holds) {
        if (!holds) wrong[check] = 1;
        check++;
    };
    for (int round = 0; round < 2; round++) {
        expect(foldc::block_sum(t + round) == total + round * n);
        expect(foldc::block_broadcast(t * 0.5, (n - 1) * round) == (n - 1) * round * 0.5);
    }
    expect(foldc::block_max((signed char)(-1 - t % 100)) == -1);
    expect(foldc::block_min((1LL << 40) - t) == (1LL << 40) - n + 1);
    expect(foldc::block_sum_first((float)t) == (float)total || t > 0);
    expect(foldc::block_max_first(t) == n - 1 || t > 0);
    expect(foldc::block_min_first(n - t) == 1 || t > 0);

    const float zero = (float)wrong[63], top = foldc::block_max(t == n / 2 ? zero / zero : 1.0f);
    expect(top != top);
    const float inexact = foldc::block_sum(0.1f * (float)t);
    expect(foldc::block_broadcast(inexact, n / 3) == inexact);

    const float4 vector = {1, (float)t, -1, (float)-t};
    const float4 sums = foldc::block_sum(vector), least = foldc::block_min(vector);
    expect(sums.x == (float)n && sums.y == (float)total && sums.w == (float)-total);
    expect(least.y == 0 && least.z == -1 && least.w == (float)(1 - n));
    expect(foldc::block_broadcast(vector, n - 1).y == (float)(n - 1));

    short array[3] = {(short)t, (short)-t, 7}, sent[3] = {(short)t, 0, (short)(t + 1)};
    foldc::block_max(array);
    foldc::block_broadcast(sent, n / 2);
    expect(array[0] == n - 1 && array[1] == 0 && array[2] == 7);
    expect(sent[0] == n / 2 && sent[2] == n / 2 + 1);
}

#ifdef WARP_SIZE
int main() {
    static const int shapes[][3] = {{1, 1, 1}, {5, 3, 1},  {32, 1, 1},  {33, 1, 1}, {64, 1, 1},
                                    {7, 5, 3}, {16, 8, 2}, {999, 1, 1}, {8, 2, 64}};
    const fc_sim_arch arch = {WARP_SIZE, 64 << 10, 1, INT32_MAX, INT64_MAX};
    for (const int *shape : shapes) {
        int wrong[64] = {0};
        const fc_sim_function function = {"collect",
                                          [](const void *a) { collect((int *)a); },
                                          {shape[0], shape[1], shape[2]},
                                          0,
                                          1};
        if (!fc_sim_run(&arch, &function, 2, wrong)) puts(foldc_sim_error());
        for (int i = 0; i < 64; i++)
            if (wrong[i]) printf("check %d fails in %dx%dx%d\n", i, shape[0], shape[1], shape[2]);
    }
    puts("done");
}
#endif
