#include "runtime/arguments.hh"

#include <algorithm>
#include <utility>

#include "runtime/overlap.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"
#include "runtime/write_log.hh"

namespace batchlas::runtime {
namespace {

constexpr std::string_view info_name = "info";

}  // namespace

void Arguments::lead(const char* name, const AnyMatrix& operand) {
  if (!operand.given() || operand.dtype >= DType::I32) {
    reject("{}: {} is not of type f32, f64, c64 or c128", op_, name);
  }
  check_layout(name, operand);
  dtype_ = operand.dtype;
  batch_ = operand.batch;
}

void Arguments::check_layout(const char* name, const AnyMatrix& operand) const {
  if (operand.rows < 0 || operand.cols < 0 || operand.batch < 0) {
    reject("{}: {} is {}x{} with a batch of {}; sizes must not be negative", op_, name, operand.rows, operand.cols,
           operand.batch);
  }
  if (!operand.any_strides && operand.ld < operand.rows) {
    reject("{}: {} has ld {}, but needs at least its {} rows", op_, name, operand.ld, operand.rows);
  }
  if (!is_addressable(operand)) {
    reject("{}: {} is {}x{} with a batch of {}, ld {} and stride {}; its size overflows", op_, name, operand.rows,
           operand.cols, operand.batch, operand.ld, operand.stride);
  }
  if (is_absurd(operand.rows, operand.cols)) {
    reject("{}: {} is {}x{}, but an item may have at most 2^40 elements", op_, name, operand.rows, operand.cols);
  }
}

AnyMatrix Arguments::add(const char* name, const AnyMatrix& operand, Shape shape, bool written) {
  const DType dtype = shape.dtype == DType::None ? dtype_ : shape.dtype;
  if (operand.dtype != dtype) {
    reject("{}: {} is of type {}, but must be {}", op_, name, to_string(operand.dtype), to_string(dtype));
  }
  check_layout(name, operand);
  if (operand.rows != shape.rows || operand.cols != shape.cols) {
    reject("{}: {} is {}x{}, but must be {}x{}", op_, name, operand.rows, operand.cols, shape.rows, shape.cols);
  }
  if (operand.batch != batch_) reject("{}: {} has a batch of {}, but must have {}", op_, name, operand.batch, batch_);
  if (written && operand.read_only) reject("{}: {} is read-only, but this call writes it", op_, name);
  if (written) WriteLog::note(operand.data);
  if (written && overlaps_itself(operand)) {
    reject("{}: {} is written, but its elements overlap: it is {}x{} with inc {}, ld {} and stride {}", op_, name,
           operand.rows, operand.cols, operand.inc, operand.ld, operand.stride);
  }
  ragged_ |= operand.ragged();
  operands_.at(count_++) = {name, operand, written};
  return operand;
}

AnyMatrix Arguments::input(const char* name, const AnyMatrix& operand, Shape shape) {
  return add(name, operand, shape, false);
}

AnyMatrix Arguments::output(const char* name, const AnyMatrix& operand, Shape shape) {
  return add(name, operand, shape, true);
}

AnyMatrix Arguments::updated(const char* name, const AnyMatrix& operand, const AnyMatrix& out, Shape shape) {
  if (!out.given()) return output(name, operand, shape);
  input_or_same(name, operand, out, shape);
  const auto differs = [](const int32_t* own, const int32_t* wanted) { return own != nullptr && own != wanted; };
  if (differs(out.active_rows, operand.active_rows) || differs(out.active_cols, operand.active_cols)) {
    reject("{}: out has active sizes of its own, but takes those of {}", op_, name);
  }
  AnyMatrix written = output("out", out, shape);
  written.active_rows = operand.active_rows;
  written.active_cols = operand.active_cols;
  written.skipped_rows = operand.skipped_rows;
  written.skipped_cols = operand.skipped_cols;
  return written;
}

AnyMatrix Arguments::input_or_same(const char* name, const AnyMatrix& operand, const AnyMatrix& written, Shape shape) {
  if (!same_elements(operand, written)) return input(name, operand, shape);
  ragged_ |= operand.ragged();
  operands_.at(count_++) = {name, operand.block(0, 0, 0, 0)};  // Only its active sizes are left to check.
  return operand;
}

void Arguments::add_indices(const char* name, Span<const int32_t> span, int64_t per_item, bool written) {
  const auto operand = AnyMatrix::packed(const_cast<int32_t*>(span.data()), DType::I32, per_item, 1, batch_);
  add(name, operand, {per_item, 1, DType::I32}, written);
  if (std::cmp_less(span.size(), per_item * batch_)) {
    reject("{}: {} has {} entries, but needs {}", op_, name, span.size(), per_item * batch_);
  }
}

int32_t* Arguments::indices(const char* name, Span<int32_t> span, int64_t per_item) {
  add_indices(name, span, per_item, true);
  return span.data();
}

const int32_t* Arguments::given_indices(const char* name, Span<const int32_t> span, int64_t per_item) {
  add_indices(name, span, per_item, false);
  return span.data();
}

AnyMatrix Arguments::with_active_rows(const char* name, AnyMatrix operand, const int32_t* sizes) const {
  if (operand.active_rows != nullptr && operand.active_rows != sizes) {
    reject("{}: {} has active sizes of its own where it takes those of A; pass the same span or none", op_, name);
  }
  operand.active_rows = sizes;
  return operand;
}

int32_t* Arguments::optional_indices(const char* name, Span<int32_t> span, int64_t per_item) {
  return span.empty() ? nullptr : indices(name, span, per_item);
}

std::complex<double> Arguments::scalar(const char* name, Number number) const {
  const std::complex<double> value = number.value();
  if (!is_complex(dtype_) && value.imag() != 0) {
    reject("{}: {} has the imaginary part {}, but the operands are real", op_, name, value.imag());
  }
  return real_type(dtype_) == DType::F32 ? std::complex<double>(std::complex<float>(value)) : value;
}

double Arguments::real_scalar(const char* name, Number number) const {
  const std::complex<double> value = scalar(name, number);
  if (value.imag() != 0) reject("{}: {} has the imaginary part {}, but must be real", op_, name, value.imag());
  return value.real();
}

void Arguments::reject_flag(const char* name, int value) const {
  reject("{}: {} has the value {}, which is not one that it takes", op_, name, value);
}

void Arguments::check_pointers(const Operand& operand) const {
  const AnyMatrix& matrix = operand.matrix;
  check_sizes_memory(operand.name, matrix);
  if (matrix.empty()) return;
  if (matrix.data == nullptr) reject("{}: {} is a null pointer", op_, operand.name);
  const auto alignment = static_cast<uintptr_t>(size_of(real_type(matrix.dtype)));
  if (reinterpret_cast<uintptr_t>(matrix.data) % alignment != 0) {
    reject("{}: {} is not aligned to {} bytes", op_, operand.name, alignment);
  }
  if (!queue_.state().driver->is_accessible(matrix.data)) {
    reject("{}: {} is in memory that {} cannot reach, such as the host's or another device's", op_, operand.name,
           queue_.device().name());
  }
}

void Arguments::check_sizes_memory(const char* name, const AnyMatrix& operand) const {
  for (const int32_t* sizes : {operand.active_rows, operand.active_cols}) {
    if (sizes != nullptr && operand.batch > 0 && !queue_.state().driver->is_accessible(sizes)) {
      reject("{}: the active sizes of {} are in memory that {} cannot reach", op_, name, queue_.device().name());
    }
  }
}

void Arguments::check_memory(const Workspace& workspace) {
  for (const Operand& operand : operands()) check_pointers(operand);
  if (const auto& bytes = workspace.bytes(); bytes && !bytes->empty()) {
    if (!queue_.state().driver->is_accessible(bytes->data())) {
      reject("{}: the workspace is in memory that {} cannot reach", op_, queue_.device().name());
    }
    const auto words = static_cast<int64_t>(bytes->size() / sizeof(int32_t));
    operands_.at(count_++) = {"the workspace", AnyMatrix::packed(bytes->data(), DType::I32, words, 1, 1), true};
  }
  for (const Operand& later : operands()) {
    for (const Operand& earlier : std::span(operands().data(), &later)) {
      if ((earlier.written || later.written) && overlap(earlier.matrix, later.matrix)) {
        reject("{}: {} and {} share memory, but {} is written", op_, earlier.name, later.name,
               later.written ? later.name : earlier.name);
      }
    }
  }
}

int32_t* Arguments::info() const {
  const auto all = operands();
  const auto found = std::ranges::find(all, info_name, &Operand::name);
  return found == all.end() ? nullptr : found->matrix.item<int32_t>(0);
}

bool Arguments::nothing_to_write() const {
  return std::ranges::none_of(operands(), [](const Operand& operand) {
    return operand.written && !operand.matrix.empty() && operand.name != info_name;
  });
}

}  // namespace batchlas::runtime
