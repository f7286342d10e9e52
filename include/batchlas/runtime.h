/* The C interface, apart from its ops: statuses, queues and memory. Include <batchlas/batchlas.h> for all of it. */
#ifndef BATCHLAS_RUNTIME_H
#define BATCHLAS_RUNTIME_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): it is C */
#include <stddef.h>
#include <stdint.h>

/* Define these two first to use other types of the same layout, such as cuComplex and cuDoubleComplex. */
#ifndef BATCHLAS_COMPLEX_FLOAT
#ifdef __cplusplus
#include <complex>
#define BATCHLAS_COMPLEX_FLOAT std::complex<float>
#define BATCHLAS_COMPLEX_DOUBLE std::complex<double>
#else
#define BATCHLAS_COMPLEX_FLOAT float _Complex
#define BATCHLAS_COMPLEX_DOUBLE double _Complex
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef BATCHLAS_COMPLEX_FLOAT batchlas_complex_float;
typedef BATCHLAS_COMPLEX_DOUBLE batchlas_complex_double;

/* What became of a call. An item that fails is no error: it sets its own `info`. */
typedef enum batchlas_status {
  BATCHLAS_SUCCESS = 0,
  BATCHLAS_INVALID_ARGUMENT = 1, /* Nothing has been written. */
  BATCHLAS_NO_ROUTE = 2,         /* The call is valid, but the device cannot run it. */
  BATCHLAS_OUT_OF_MEMORY = 3,
  BATCHLAS_DEVICE_ERROR = 4,
  BATCHLAS_INTERNAL_ERROR = 5
} batchlas_status;

/* Runs calls in order on one device. One thread at a time may use it. */
typedef struct batchlas_queue_state* batchlas_queue;
/* A batch of sparse matrices in the caller's memory, from batchlas_?csr_create. */
typedef struct batchlas_csr_state* batchlas_csr;
/* Incomplete LU factors, from batchlas_?iluk_factorize. */
typedef struct batchlas_ilu_state* batchlas_ilu;

/* The message of this thread's latest call that did not succeed, or "". It lasts until the next such call. */
const char* batchlas_last_error(void);
/* As "0.1.0". */
const char* batchlas_version(void);

/* `device` is a name such as "cpu" or "cuda:0", or null for a GPU if there is one. */
batchlas_status batchlas_queue_create(const char* device, batchlas_queue* queue);
/* The same on the caller's cudaStream_t or hipStream_t, which must outlive the queue. Null is the default stream. */
batchlas_status batchlas_queue_create_on_stream(const char* device, void* stream, batchlas_queue* queue);
/* Blocks until the queue's work is done. */
batchlas_status batchlas_queue_wait(batchlas_queue queue);
/* Also frees what is left of the memory from batchlas_allocate. Like the next two, it takes null. */
batchlas_status batchlas_queue_destroy(batchlas_queue queue);
batchlas_status batchlas_csr_destroy(batchlas_csr a);
batchlas_status batchlas_ilu_destroy(batchlas_ilu factors);

/* Memory on the queue's device. Ops also take any other that the device can reach, such as cudaMalloc's. */
batchlas_status batchlas_allocate(batchlas_queue queue, size_t bytes, void** memory);
batchlas_status batchlas_free(batchlas_queue queue, void* memory);
/* Copies between any two of the host and the queue's device, after the queue's earlier work, and waits. */
batchlas_status batchlas_copy(batchlas_queue queue, void* to, const void* from, size_t bytes);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
