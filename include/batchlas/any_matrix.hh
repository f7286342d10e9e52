// A batch of matrices whose element type is a run-time value: the form in which operands cross into the library.
#pragma once

#include <cstdint>

/// Marks a function that kernels call. It is always inlined, so that objects built for different instruction sets
/// never share a copy.
#ifdef __CUDACC__
#define BATCHLAS_INLINE __host__ __device__ __forceinline__
#elif defined(__HIP__)
#define BATCHLAS_INLINE inline __attribute__((host, device, always_inline))
#else
#define BATCHLAS_INLINE inline __attribute__((always_inline))
#endif

namespace batchlas {

enum class DType : uint8_t { None, F32, F64, C64, C128, I32 };

BATCHLAS_INLINE constexpr bool is_complex(DType type) { return type == DType::C64 || type == DType::C128; }

BATCHLAS_INLINE constexpr DType real_type(DType type) {
  if (type == DType::C64) return DType::F32;
  return type == DType::C128 ? DType::F64 : type;
}

BATCHLAS_INLINE constexpr int64_t size_of(DType type) {
  return (real_type(type) == DType::F64 ? int64_t{8} : int64_t{4}) * (is_complex(type) ? 2 : 1);
}

/// "f32", "f64", "c64", "c128", "i32" or "none".
const char* to_string(DType type);

/// Element (i, j) of item b is `data[i * inc + j * ld + b * stride]`. A vector is a matrix of one column.
struct AnyMatrix {
  void* data = nullptr;
  DType dtype = DType::None;  ///< `None` stands for an optional operand that was not given.
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t batch = 0;
  int64_t inc = 1;
  int64_t ld = 0;
  int64_t stride = 0;
  bool read_only = false;
  bool any_strides = false;  ///< Lifts the rule `ld >= rows`: row-major, reversed and broadcast layouts are meant.
  const int32_t* active_rows = nullptr;  ///< Per item and on the device, in a ragged batch.
  const int32_t* active_cols = nullptr;
  int64_t skipped_rows = 0;  ///< Of a block: the rows before it, which the active sizes count too.
  int64_t skipped_cols = 0;

  BATCHLAS_INLINE bool given() const { return dtype != DType::None; }
  BATCHLAS_INLINE bool empty() const { return rows == 0 || cols == 0 || batch == 0; }
  BATCHLAS_INLINE bool ragged() const { return active_rows != nullptr || active_cols != nullptr; }

  /// The active sizes of an item, within 0 and the full ones. They are read where the items are.
  BATCHLAS_INLINE int64_t rows_of(int64_t index) const { return active_size(active_rows, index, skipped_rows, rows); }
  BATCHLAS_INLINE int64_t cols_of(int64_t index) const { return active_size(active_cols, index, skipped_cols, cols); }

  /// The active part of one item.
  BATCHLAS_INLINE AnyMatrix active(int64_t index) const {
    return {advanced(index * stride).data,
            dtype,
            rows_of(index),
            cols_of(index),
            1,
            inc,
            ld,
            stride,
            read_only,
            any_strides};
  }

  /// The first element of item `index`.
  template <class T>
  BATCHLAS_INLINE T* item(int64_t index) const {
    return static_cast<T*>(data) + index * stride;
  }

  /// The same memory with rows and columns exchanged.
  BATCHLAS_INLINE AnyMatrix transposed() const {
    return {data,   dtype,     cols, rows,        batch,       ld,           inc,
            stride, read_only, true, active_cols, active_rows, skipped_cols, skipped_rows};
  }

  /// The `height` x `width` block at (`row`, `col`) of every item. Not checked.
  BATCHLAS_INLINE AnyMatrix block(int64_t row, int64_t col, int64_t height, int64_t width) const {
    AnyMatrix part = advanced(row * inc + col * ld);
    part.rows = height;
    part.cols = width;
    part.skipped_rows += row;
    part.skipped_cols += col;
    return part;
  }

  /// `count` items from `first` on. Not checked.
  BATCHLAS_INLINE AnyMatrix items(int64_t first, int64_t count) const {
    AnyMatrix part = advanced(first * stride);
    part.batch = count;
    if (active_rows != nullptr) part.active_rows += first;
    if (active_cols != nullptr) part.active_cols += first;
    return part;
  }

  /// Whether rows, and not columns, lie along memory.
  BATCHLAS_INLINE bool lies_by_rows() const {
    return cols > 1 && (rows == 1 || (ld < 0 ? -ld : ld) < (inc < 0 ? -inc : inc));
  }

  /// Whether the items are column-major or row-major, with no padding within or between them.
  BATCHLAS_INLINE bool fills_stride() const {
    return stride == rows * cols &&
           (lies_by_rows() ? ld == 1 && (rows == 1 || inc == cols) : inc == 1 && (cols == 1 || ld == rows));
  }

  /// Column-major items with no padding.
  BATCHLAS_INLINE static AnyMatrix packed(void* data, DType dtype, int64_t rows, int64_t cols, int64_t batch) {
    return {data, dtype, rows, cols, batch, 1, rows, rows * cols};
  }

 private:
  BATCHLAS_INLINE static int64_t active_size(const int32_t* sizes, int64_t index, int64_t skipped, int64_t full) {
    if (sizes == nullptr) return full;
    const int64_t size = sizes[index] - skipped;
    return size < 0 ? 0 : (size < full ? size : full);
  }

  BATCHLAS_INLINE AnyMatrix advanced(int64_t elements) const {
    AnyMatrix moved = *this;
    if (data != nullptr) moved.data = static_cast<char*>(data) + elements * size_of(dtype);
    return moved;
  }
};

}  // namespace batchlas
