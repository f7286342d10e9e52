#pragma once

#include <array>
#include <initializer_list>
#include <span>

#include "batchlas/flags.hh"
#include "batchlas/queue.hh"
#include "batchlas/scalar.hh"

namespace batchlas::runtime {

/// The rows, columns and type that an operand must have.
struct Shape {
  int64_t rows = 0;
  int64_t cols = 0;
  DType dtype = DType::None;  ///< `None` is the type of the call.
};

/// Checks the arguments of one call. Every failure is a std::invalid_argument that names the op and the operand.
class Arguments {
 public:
  Arguments(const char* op, const Queue& queue) : op_(op), queue_(queue) {}

  /// Comes first: `operand` sets the type and the batch of the call.
  void lead(const char* name, const AnyMatrix& operand);

  /// Each of these checks an operand and returns it.
  AnyMatrix input(const char* name, const AnyMatrix& operand, Shape shape);
  AnyMatrix output(const char* name, const AnyMatrix& operand, Shape shape);
  /// An operand that is read, and overwritten unless `out` is given. Returns the one that is written, with
  /// the active sizes of the operand.
  AnyMatrix updated(const char* name, const AnyMatrix& operand, const AnyMatrix& out, Shape shape);
  /// As `input`, but it may be the very elements of `written`, which the call reads before it writes each one.
  AnyMatrix input_or_same(const char* name, const AnyMatrix& operand, const AnyMatrix& written, Shape shape);
  /// An output of `per_item` packed integers for each item.
  int32_t* indices(const char* name, Span<int32_t> span, int64_t per_item);
  /// The same for an input.
  const int32_t* given_indices(const char* name, Span<const int32_t> span, int64_t per_item);
  /// `operand`, whose rows are active as far as `sizes` say. It may have no others of its own.
  AnyMatrix with_active_rows(const char* name, AnyMatrix operand, const int32_t* sizes) const;
  /// Null if the span is empty.
  int32_t* optional_indices(const char* name, Span<int32_t> span, int64_t per_item);
  int32_t* info(Span<int32_t> span) { return optional_indices("info", span, 1); }
  /// Rounded to the type of the call.
  std::complex<double> scalar(const char* name, Number number) const;

  /// As `scalar`, for one that must be real whatever the type.
  double real_scalar(const char* name, Number number) const;

  Transpose flag(const char* name, Transpose value) const {
    return flag(name, value, {Transpose::NoTrans, Transpose::Trans, Transpose::ConjTrans});
  }
  Uplo flag(const char* name, Uplo value) const { return flag(name, value, {Uplo::Lower, Uplo::Upper}); }
  Side flag(const char* name, Side value) const { return flag(name, value, {Side::Left, Side::Right}); }
  Diag flag(const char* name, Diag value) const { return flag(name, value, {Diag::NonUnit, Diag::Unit}); }
  template <class Flag>
  Flag flag(const char* name, Flag value, std::initializer_list<Flag> valid) const {
    for (const Flag candidate : valid) {
      if (value == candidate) return value;
    }
    reject_flag(name, static_cast<int>(value));
  }

  /// Comes last, unless the call is only being sized: the queue can reach all memory, and no output overlaps anything.
  void check_memory(const Workspace& workspace);

  const char* op() const { return op_; }
  DType dtype() const { return dtype_; }
  int64_t batch() const { return batch_; }
  bool ragged() const { return ragged_; }
  /// The `info` that was passed, or null.
  int32_t* info() const;
  /// Whether every output other than `info` is empty.
  bool nothing_to_write() const;

 private:
  struct Operand {
    const char* name = nullptr;
    AnyMatrix matrix;
    bool written = false;
  };

  AnyMatrix add(const char* name, const AnyMatrix& operand, Shape shape, bool written);
  void add_indices(const char* name, Span<const int32_t> span, int64_t per_item, bool written);
  void check_layout(const char* name, const AnyMatrix& operand) const;
  void check_pointers(const Operand& operand) const;
  void check_sizes_memory(const char* name, const AnyMatrix& operand) const;
  std::span<const Operand> operands() const { return {operands_.data(), count_}; }
  [[noreturn]] void reject_flag(const char* name, int value) const;

  const char* op_;
  const Queue& queue_;
  DType dtype_ = DType::None;
  int64_t batch_ = 0;
  bool ragged_ = false;
  std::array<Operand, 16> operands_;
  std::size_t count_ = 0;
};

}  // namespace batchlas::runtime
