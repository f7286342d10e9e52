// A checked weigh call, and its passes.
#pragma once

#include "batchlas/device/exponent.hh"
#include "passes/crew.hh"

namespace batchlas::ops {

struct Weigh {
  enum class Function : char { Power = 'P', Log = 'L', Exp = 'E', Pseudoinverse = 'I' };

  AnyMatrix a;
  AnyMatrix w;
  AnyMatrix out;  ///< May be `a`.
  Function function;
  double power;
  double cutoff;
  int32_t* counts;  ///< May be null, as may `info`.
  int32_t* info;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

/// Finds each column's factor, or for the pseudoinverse its divisor, as 1 / w may overflow where the result does not.
struct FindWeights {
  static constexpr const char* name = "find weights";

  Weigh call;
  AnyMatrix weights;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(weights); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    device::Magnitude<R> size;
    for (at.row = 0; at.row < weights.rows; ++at.row) size.see(passes::get<R>(call.w, at));
    const R noise = 4 * static_cast<R>(weights.rows) * gpu::Constants<R>::epsilon * size.largest;
    int32_t count = 0;
    int32_t code = 0;
    for (at.row = 0; at.row < weights.rows; ++at.row) {
      const R w = passes::get<R>(call.w, at);
      const bool kept = gpu::abs(w) > static_cast<R>(call.cutoff) * size.largest;
      const bool divides = call.function == Weigh::Function::Pseudoinverse;
      const R weight = divides ? (kept ? w : gpu::Constants<R>::infinity) : static_cast<R>(value(w, noise));
      count += kept ? 1 : 0;
      code += divides || passes::is_finite(weight) ? 0 : 1;
      passes::put(weights, at, weight);
    }
    if (!size.finite()) code = -1;
    for (at.row = 0; code != 0 && at.row < weights.rows; ++at.row) passes::put(weights, at, gpu::Constants<R>::nan);
    if (call.counts != nullptr) call.counts[at.item] = code == 0 ? count : 0;
    if (call.info != nullptr) call.info[at.item] = code;
  }

 private:
  BATCHLAS_DEVICE double value(double w, double noise) const {
    if (call.function == Weigh::Function::Log) return gpu::log(w);
    if (call.function == Weigh::Function::Exp) return gpu::exp(w);
    const bool fraction = call.power > 0 && call.power != gpu::floor(call.power);
    return gpu::pow(fraction && w < 0 && w >= -noise ? 0 : w, call.power);
  }
};

struct ApplyWeights {
  static constexpr const char* name = "apply weights";

  Weigh call;
  AnyMatrix weights;

  BATCHLAS_INLINE AnyMatrix extent() const { return call.out; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const bool divides = call.function == Weigh::Function::Pseudoinverse;
    for (const int64_t end = gpu::min(call.out.cols, at.col + passes::strip); at.col < end; ++at.col) {
      const auto weight = passes::get<gpu::RealOf<T>>(weights, {at.col, 0, at.item});
      const T x = passes::get<T>(call.a, at);
      passes::put(call.out, at, divides ? device::quotient(x, weight) : x * weight);
    }
  }
};

}  // namespace batchlas::ops
