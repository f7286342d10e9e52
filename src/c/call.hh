// One call of an op from C. The generated functions hand it their arguments, each by its place in the op's description.
#pragma once

#include "c/handles.hh"
#include "descriptions/description.hh"

namespace batchlas::c {

/// Of an item. A size that a formula makes negative, as n - 1 may, counts as 0.
struct Shape {
  int64_t rows = 1;
  int64_t cols = rows;

  Shape transposed_unless(bool plain) const { return plain ? *this : Shape{cols, rows}; }
};

/// For the formulas of shapes.
inline int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
inline int64_t max(int64_t a, int64_t b) { return a < b ? b : a; }
inline int64_t on(char side, int64_t left, int64_t right) { return side == 'L' ? left : right; }

/// Throws std::invalid_argument unless it is from 0 to 2^40.
void check_size(const char* function, const char* name, int64_t size);

class Call {
 public:
  /// With `listed`, each array that is not one number for each item comes as an array of pointers.
  Call(std::size_t op, batchlas_queue queue, DType dtype, int64_t batch, bool listed);

  void size(const char* name, int64_t value) const { check_size(op_.name.c_str(), name, value); }
  /// Returns the letter as a capital.
  char flag(std::size_t place, char letter);
  template <class T>
  void value(std::size_t place, T value) {
    *std::get<T*>(places_[place]) = value;
  }

  /// A null pointer stands for an array that is not given.
  void matrix(std::size_t place, const void* data, Shape shape, int64_t ld, int64_t stride);
  void vector(std::size_t place, const void* data, int64_t length, int64_t inc, int64_t stride);
  /// For one of those that is complex in every type of call.
  void make_complex(std::size_t place);
  void numbers(std::size_t place, const void* data);
  void integers(std::size_t place, const int32_t* data, int64_t length);

  void sparse(std::size_t place, batchlas_csr a);
  void factors(std::size_t place, batchlas_ilu factors);

  void run();

 private:
  struct Listed {
    std::size_t place;
    AnyMatrix* view;
  };

  AnyMatrix& array(std::size_t place, const void* data, AnyMatrix view);
  void add_items(std::size_t place, const void* data, const AnyMatrix& view);
  void check_listed(const Listed& operand) const;
  void run_listed();

  const descriptions::Description& op_;
  Queue& queue_;
  DType dtype_;
  int64_t batch_;
  bool takes_lists_;
  std::unique_ptr<descriptions::ArgumentList> arguments_ = op_.new_arguments();
  std::span<const descriptions::Place> places_ = arguments_->places();
  std::vector<Listed> listed_;
};

/// `read(call, arguments...)` hands the arguments over.
template <class... Arguments>
batchlas_status run(std::size_t op, batchlas_queue queue, DType dtype, int64_t batch, bool listed,
                    void (*read)(Call&, Arguments...), std::type_identity_t<Arguments>... arguments) noexcept {
  return guarded([&] {
    Call call(op, queue, dtype, batch, listed);
    read(call, arguments...);
    call.run();
  });
}

batchlas_status create_csr(batchlas_queue queue, DType dtype, int64_t m, int64_t n, int64_t capacity,
                           const void* values, int64_t stride_values, const int32_t* row_offsets,
                           int64_t stride_row_offsets, const int32_t* column_indices, int64_t stride_column_indices,
                           int64_t batch, batchlas_csr* a);
batchlas_status factorize(batchlas_queue queue, DType dtype, batchlas_csr a, int64_t levels, double drop_tolerance,
                          double fill_factor, int32_t* repairs, int32_t* info, batchlas_ilu* factors);

}  // namespace batchlas::c
