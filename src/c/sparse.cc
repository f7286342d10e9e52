// The two functions of the C interface that make a handle to sparse matrices.
#include "batchlas/csr.hh"
#include "c/call.hh"
#include "runtime/csr.hh"

namespace batchlas::c {

batchlas_status create_csr(batchlas_queue queue, DType dtype, int64_t m, int64_t n, int64_t capacity,
                           const void* values, int64_t stride_values, const int32_t* row_offsets,
                           int64_t stride_row_offsets, const int32_t* column_indices, int64_t stride_column_indices,
                           int64_t batch, batchlas_csr* a) {
  return guarded([&] {
    constexpr const char* name = "csr_create";
    pointee(name, "a", a) = nullptr;
    Queue& on = pointee(name, "queue", queue).queue;
    runtime::check_csr_sizes(name, m, n, capacity);
    const auto vectors = [&](const void* data, DType type, int64_t length, int64_t stride) {
      return AnyMatrix{const_cast<void*>(data), type, length, 1, batch, 1, length, stride, true};
    };
    const AnyCsr matrix{m, n, vectors(values, dtype, capacity, stride_values),
                        vectors(row_offsets, DType::I32, m + 1, stride_row_offsets),
                        vectors(column_indices, DType::I32, capacity, stride_column_indices)};
    runtime::Arguments arguments(name, on);
    arguments.lead("values", matrix.values);
    runtime::sparse_input(arguments, "A", matrix);
    arguments.check_memory({});
    erased::checked_transfer(on, matrix, detail::host_queue());
    *a = new batchlas_csr_state{matrix};
  });
}

batchlas_status factorize(batchlas_queue queue, DType dtype, batchlas_csr a, int64_t levels, double drop_tolerance,
                          double fill_factor, int32_t* repairs, int32_t* info, batchlas_ilu* factors) {
  return guarded([&] {
    constexpr const char* name = "iluk_factorize";
    pointee(name, "factors", factors) = nullptr;
    const AnyCsr& matrix = pointee(name, "a", a).matrix;
    if (matrix.values.dtype != dtype)
      runtime::reject("{}: A is of type {}, but must be {}", name, to_string(matrix.values.dtype), to_string(dtype));
    const auto each = [&](int32_t* codes) {
      return Span(codes, codes == nullptr ? 0 : static_cast<std::size_t>(matrix.values.batch));
    };
    const IlukOptions options{levels, drop_tolerance, fill_factor, each(repairs), each(info)};
    *factors = new batchlas_ilu_state{erased::iluk_factorize(pointee(name, "queue", queue).queue, matrix, options)};
  });
}

}  // namespace batchlas::c
