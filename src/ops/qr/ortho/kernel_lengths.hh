// The passes that track how much of each column orthogonalisation has left, to detect a loss of rank.
#pragma once

#include "batchlas/gpu/parameter.hh"
#include "device/norms.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// Records that each column is about to be divided by its entry of `sizes`, which is the length of its part outside the
/// span of those before it. An item fails at the first column whose size is at most `least`, or of which at most
/// `floor` is then left.
struct TrackColumnLengths {
  static constexpr const char* name = "shorten";
  enum class Kind : uint8_t {
    First,        ///< The sizes are the columns' own norms, and all of each is left.
    Lengths,      ///< With either sign, which goes to `divisors` if that is given.
    Eigenvalues,  ///< Ascending squares of the lengths, whose roots go to `divisors`. Failure is at the rank plus one.
  };

  AnyMatrix sizes;  ///< Real vectors.
  AnyMatrix left;   ///< The same shape.
  int32_t* info;
  Kind kind = Kind::Lengths;
  gpu::Parameter floor{};
  gpu::Parameter least{};
  int32_t first = 0;                  ///< The column of entry 0.
  const int32_t* reported = nullptr;  ///< The `info` of the op that found the sizes, or null.
  AnyMatrix divisors{};

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(sizes); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    using passes::get, passes::put;
    int32_t failure = kind == Kind::First ? 0 : info[at.item];
    if (failure == 0 && reported != nullptr) failure = reported[at.item] < 0 ? 1 : reported[at.item];
    for (int32_t done = 0; done < sizes.rows; ++done) {
      at.row = kind == Kind::Eigenvalues ? sizes.rows - 1 - done : done;
      const R given = get<R>(sizes, at);
      const R size = kind == Kind::Eigenvalues ? device::root_of(gpu::max(given, R(0))) : gpu::abs(given);
      const R rest = kind == Kind::Lengths ? get<R>(left, at) * size : size;
      const bool sound = rest > floor.as<R>() && size > least.as<R>() && passes::is_finite(rest);
      if (failure == 0 && !sound) failure = first + done + 1;
      put(left, at, kind == Kind::First ? R(1) : rest);
      if (divisors.given()) put(divisors, at, kind == Kind::Eigenvalues ? size : gpu::copysign(R(1), given));
    }
    info[at.item] = failure;
  }
};

struct Shift {
  static constexpr const char* name = "shift";

  AnyMatrix values;  ///< Real vectors.
  gpu::Parameter shift;

  BATCHLAS_INLINE AnyMatrix extent() const { return values; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    passes::put(values, at, passes::get<R>(values, at) + shift.as<R>());
  }
};

}  // namespace batchlas::ops
