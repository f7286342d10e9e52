// The passes that follow a solver or a factorisation, and find which items failed and why.
//
// They read the solution of every item, but the operands of only those that failed. That is enough, as whatever is not
// finite in a system reaches its solution, except an infinite divisor, and that leaves a zero there.
#pragma once

#include "device/overflow.hh"
#include "passes/fill_with_nan.hh"
#include "passes/item_pass.hh"
#include "passes/stacks.hh"

namespace batchlas::passes {

struct Diagnosis {
  /// The structure of A. Where only a triangle is read, it is the lower one.
  enum class Role : uint8_t {
    General,
    Factorised,  ///< It is general, and X has its LU factors, which are read only where the op has failed.
    Hermitian,
    Pencil,  ///< B is Hermitian too.
    Triangle,
    UnitTriangle,
    Lu,
    TransposedLu,  ///< The solve with L comes last, and hides the zero that an infinite divisor leaves.
  };

  static constexpr int32_t not_finite = -1;
  static constexpr int32_t out_of_range = device::out_of_range;
  static constexpr int32_t bad_pivot = -3;

  Role role;
  Batch batch;
  Stack a;
  Stack b{};                       ///< Need not be given.
  AnyMatrix x{};                   ///< Has a type and a batch, but may be empty. It becomes NaN in a failed item.
  Stack pivots{};                  ///< Need not be given. A stray one has made the solution NaN.
  int32_t first_row = 0;           ///< What the pivots count from.
  const int32_t* codes = nullptr;  ///< The op's own `info`. It may be null, or `info`.
  Stack shared_codes{};            ///< In place of those: the `info` of factors that items share. It fails no item.
  /// One of the three above; else the op's code, or the first zero divisor, from 1; else 0. It may be null.
  int32_t* info = nullptr;
  bool packed = false;  ///< The items of X are whole, and have no padding.

  BATCHLAS_INLINE int64_t entries() const { return x.rows * x.cols; }
  /// Those of X that are read in every item.
  BATCHLAS_INLINE int64_t watched() const { return role == Role::Factorised ? 0 : entries(); }
  BATCHLAS_INLINE bool divides() const {
    return role == Role::Triangle || role == Role::Lu || role == Role::TransposedLu;
  }
  BATCHLAS_INLINE int32_t code(int64_t item) const { return codes == nullptr ? 0 : codes[item]; }
};

/// One item, as seen by thread `lane` of the `size` that share it.
template <class T>
struct ItemCheck {
  const Diagnosis& call;
  int64_t item;
  int64_t lane;
  int64_t size;

  BATCHLAS_DEVICE bool sees_bad_solution() const {
    if (!call.packed) return call.watched() > 0 && sees_non_finite(call.x.active(item), Diagnosis::Role::General);
    const T* const x = call.x.item<T>(item);
    bool bad = false;
    BATCHLAS_UNROLL_BY(4)
    for (int64_t k = lane; k < call.watched(); k += size) bad |= !is_finite(gpu::load(x + k));
    return bad;
  }

  BATCHLAS_DEVICE bool sees_bad_divisor() const {
    const int64_t rows = call.divides() && call.x.cols_of(item) > 0 ? call.x.rows_of(item) : 0;
    bool doubtful = call.role == Diagnosis::Role::TransposedLu;
    for (int64_t k = lane; k < rows; k += size) doubtful |= is_zero(get<T>(call.x, {k, 0, item}));
    if (!doubtful) return false;
    const AnyMatrix a = call.a.at(call.batch, item);
    bool bad = false;
    for (int64_t k = lane; k < rows; k += size) {
      const T divisor = get<T>(a, {k, k, 0});
      bad |= !is_finite(divisor) || is_zero(divisor);
    }
    return bad;
  }

  /// The `info` of an item that has failed, whose solution it fills.
  template <class Group>
  BATCHLAS_DEVICE int32_t fail(Group& group) const {
    using Role = Diagnosis::Role;
    const AnyMatrix a = call.a.at(call.batch, item);
    const int32_t code =
        call.shared_codes.item.given() ? *call.shared_codes.at(call.batch, item).item<int32_t>(0) : call.code(item);
    const bool overflowed =
        call.role == Role::Factorised && code > 0 && !is_zero(get<T>(call.x, {code - 1, code - 1, item}));
    const bool unfit =
        sees_non_finite(a, call.role) ||
        sees_non_finite(call.b.at(call.batch, item), call.role == Role::Pencil ? Role::Hermitian : Role::General);
    const int32_t fault = group.max(sees_bad_pivot(a.rows) ? 2 : (unfit ? 1 : 0));
    const auto order = static_cast<int32_t>(a.rows);
    const int32_t zero = order - group.max(order - first_zero_divisor(a));
    fill_with_nan<T>(call.x.lies_by_rows() ? call.x.transposed() : call.x, item, static_cast<int>(lane),
                     static_cast<int>(size));
    if (fault != 0) return fault == 2 ? Diagnosis::bad_pivot : Diagnosis::not_finite;
    if (zero < order) return zero + 1;
    if (code == Diagnosis::not_finite && call.shared_codes.item.given()) return code;
    return code > 0 && !overflowed ? code : Diagnosis::out_of_range;
  }

 private:
  BATCHLAS_DEVICE static bool is_zero(T value) { return gpu::real(value) == 0 && gpu::imag(value) == 0; }

  /// Of a single item.
  BATCHLAS_DEVICE bool sees_non_finite(const AnyMatrix& a, Diagnosis::Role role) const {
    using Role = Diagnosis::Role;
    const bool whole =
        role == Role::General || role == Role::Factorised || role == Role::Lu || role == Role::TransposedLu;
    const bool hermitian = role == Role::Hermitian || role == Role::Pencil;
    if (a.empty()) return false;
    // The threads lie along memory, whichever way that runs.
    const bool by_rows = a.lies_by_rows();
    const AnyMatrix walked = by_rows ? a.transposed() : a;
    const Place step = gpu::place_in(walked, size);
    for (Place at = gpu::place_in(walked, lane); at.item == 0; at = gpu::advanced(walked, at, step)) {
      const int64_t below = by_rows ? at.col - at.row : at.row - at.col;
      if (!whole && below < (role == Role::UnitTriangle ? 1 : 0)) continue;
      const T value = get<T>(walked, at);
      if (hermitian && below == 0 ? !is_finite(gpu::real(value)) : !is_finite(value)) return true;
    }
    return false;
  }

  BATCHLAS_DEVICE bool sees_bad_pivot(int64_t order) const {
    const AnyMatrix pivots = call.pivots.at(call.batch, item);
    for (int64_t k = lane; pivots.given() && k < order; k += size) {
      const int64_t pivot = int64_t{*gpu::address<int32_t>(pivots, {k, 0, 0})} - call.first_row;
      if (pivot < k || pivot >= order) return true;
    }
    return false;
  }

  /// The index, from 0, of the first zero divisor that this thread reads, or the order if there is none.
  BATCHLAS_DEVICE int32_t first_zero_divisor(const AnyMatrix& a) const {
    for (int64_t k = lane; call.divides() && k < a.rows; k += size) {
      if (is_zero(get<T>(a, {k, k, 0}))) return static_cast<int32_t>(k);
    }
    return static_cast<int32_t>(a.rows);
  }
};

/// Diagnoses each item with a group of threads.
struct Diagnose {
  static constexpr bool real_only = false;

  Diagnosis call;
  bool screened;  ///< The codes name every item that has failed.

  BATCHLAS_INLINE GroupNeeds needs() const { return {call.x.dtype, call.x.batch, 0, 0}; }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const ItemCheck<T> check{call, item, group.lane(), group.size()};
    const bool suspect = !screened && (check.sees_bad_solution() || check.sees_bad_divisor());
    const bool failed = group.max(suspect || call.code(item) != 0 ? 1 : 0) != 0;
    const int32_t code = failed ? check.fail(group) : 0;
    if (group.lane() == 0 && call.info != nullptr) call.info[item] = code;
  }
};

/// Diagnoses each item with one thread.
struct DiagnoseSmall {
  Diagnose pass;

  BATCHLAS_INLINE AnyMatrix extent() const { return each_item(pass.call.x); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    OneThread group;
    pass.run<T>(group, at.item);
  }
};

/// Marks the failed items, with many blocks for each. All threads that find a fault write the same code, so their order
/// does not matter.
struct ScreenLarge {
  Diagnosis call;

  BATCHLAS_INLINE AnyMatrix extent() const { return each_row(call.x, (call.entries() + strip - 1) / strip); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const ItemCheck<T> check{call, at.item, at.row, extent().rows};
    if ((check.sees_bad_solution() || check.sees_bad_divisor()) && call.info[at.item] == 0)
      call.info[at.item] = Diagnosis::out_of_range;
  }
};

}  // namespace batchlas::passes
