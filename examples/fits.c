/* Fits a parabola to each of many short series by least squares, on a GPU if there is one.
 *
 *   cc fits.c $(pkg-config --cflags --libs batchlas)
 */
#include <batchlas/batchlas.h>
#include <stdio.h>
#include <stdlib.h>

enum { points = 12, terms = 3, series = 1000 };

static void check(batchlas_status status) {
  if (status == BATCHLAS_SUCCESS) return;
  fprintf(stderr, "%s\n", batchlas_last_error());
  exit(EXIT_FAILURE);
}

static void* on_device(batchlas_queue queue, const void* values, size_t bytes) {
  void* memory = NULL;
  check(batchlas_allocate(queue, bytes, &memory));
  check(batchlas_copy(queue, memory, values, bytes));
  return memory;
}

int main(void) {
  /* A C array's last index runs down a column. Series k has its own times, and is 1 + k t - t^2 / 2. */
  static double powers[series][terms][points];
  static double heights[series][points];
  static int32_t info[series];
  for (int k = 0; k < series; ++k) {
    for (int i = 0; i < points; ++i) {
      const double t = 0.25 * i + 0.001 * k;
      powers[k][0][i] = 1;
      powers[k][1][i] = t;
      powers[k][2][i] = t * t;
      heights[k][i] = 1 + k * t - t * t / 2;
    }
  }

  batchlas_queue queue = NULL;
  check(batchlas_queue_create(NULL, &queue));
  double* a = on_device(queue, powers, sizeof powers);
  double* b = on_device(queue, heights, sizeof heights);
  int32_t* codes = on_device(queue, info, sizeof info);
  check(batchlas_dgels(queue, 'N', points, terms, 1, a, points, points * terms, b, points, points, codes, series));
  check(batchlas_copy(queue, heights, b, sizeof heights));
  check(batchlas_copy(queue, info, codes, sizeof info));
  check(batchlas_queue_destroy(queue));

  int right = 0;
  for (int k = 0; k < series; ++k) right += info[k] == 0 && heights[k][1] > k - 1e-8 && heights[k][1] < k + 1e-8;
  printf("Series 7 is %.3f + %.3f t + %.3f t^2.\n", heights[7][0], heights[7][1], heights[7][2]);
  printf("%d of %d slopes are right.\n", right, series);
  return right == series ? EXIT_SUCCESS : EXIT_FAILURE;
}
