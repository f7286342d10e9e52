#pragma once

#include "batchlas/buffer.hh"
#include "batchlas/csr_view.hh"

namespace batchlas {

struct IlukOptions {
  int64_t levels = 0;         ///< Of fill. 0 keeps the pattern of A, with its diagonal.
  double drop_tolerance = 0;  ///< Entry (i, j) becomes 0 if it and A(j, i) are at most this times √|A(i, i) A(j, j)|.
  double fill_factor = 10;    ///< A row keeps at most this times as many entries as it has in A; the lowest levels.
  Span<int32_t> repairs{};    ///< Per item: how many pivots were zero or lost to rounding, and so were replaced.
  Span<int32_t> info{};       ///< Per item: 0, or -1 if its factors are not finite. They are then all NaN.
};

/// Incomplete LU factors on a queue's device. Binds as an `AnyIlu`.
class IluFactors : public AnyIlu {
 public:
  IluFactors() = default;
  IluFactors(const AnyIlu& view, Allocation values, Allocation structure)
      : AnyIlu(view), values_(std::move(values)), structure_(std::move(structure)) {}
  IluFactors(IluFactors&& other) noexcept { *this = std::move(other); }
  IluFactors& operator=(IluFactors&& other) noexcept {
    static_cast<AnyIlu&>(*this) = std::exchange(static_cast<AnyIlu&>(other), {});
    values_ = std::move(other.values_);
    structure_ = std::move(other.structure_);
    return *this;
  }

 private:
  Allocation values_;
  Allocation structure_;
};

namespace erased {
IluFactors iluk_factorize(Queue& queue, const AnyCsr& a, const IlukOptions& options = {});
}  // namespace erased

/// The ILU(k) factors of each square item, without pivoting. The host checks the structure and works out the fill, once
/// for a shared pattern, and the device computes the values. It allocates, and waits.
template <Scalar T>
IluFactors iluk_factorize(Queue& queue, const CsrView<T>& a, const IlukOptions& options = {}) {
  return erased::iluk_factorize(queue, a.erased(), options);
}

}  // namespace batchlas
