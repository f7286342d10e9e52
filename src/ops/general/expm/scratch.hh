// What the driver of expm on a GPU keeps between its products, and the kernels that run between those.
#pragma once

#include "ops/general/expm/call.hh"

namespace batchlas::ops {

struct ExpmScratch {
  /// The last squarings of an item are products of gemm, which round a diagonal entry near 1. So few do little harm.
  static constexpr int plain_squarings = 6;
  /// The lists of `orders`: for A³, for A⁶, and for each plain squaring.
  static constexpr int optional_products = 2 + plain_squarings;
  static constexpr int most_slices = 256;
  /// A larger batch gives each item one block for its early squarings.
  static constexpr int most_crews = 256;

  Expm call;
  AnyMatrix matrices[expm_matrices];  ///< Packed, and padded with zeros to an order that is a multiple of 4.
  int slices;                         ///< The blocks that share an item in a sweep.
  void* norms;                        ///< For each item, 4 x `slices` real numbers: partial results of the sweeps.
  int32_t* orders;                    ///< For each optional product and item: the padded order, or 0 to leave it out.
  int32_t* squarings;                 ///< For each item, how many it takes in all.
  void* ones;                         ///< For each item, two real vectors of the padded order.
  void* counts;                       ///< 128 bytes for each crew.

  BATCHLAS_INLINE int64_t order() const { return matrices[0].rows; }
  BATCHLAS_INLINE int32_t* orders_of(int product) const { return orders + product * call.a.batch; }
  /// The squarings go back and forth between these.
  BATCHLAS_INLINE const AnyMatrix& after(int count) const { return matrices[count % 2 == 0 ? 4 : 0]; }

  /// The squarings that come before the plain ones. An even number ends in the matrix that it began in.
  BATCHLAS_INLINE static int early(int all) { return all > plain_squarings ? (all - plain_squarings + 1) / 2 * 2 : 0; }
};

/// The sweeps over all entries, in their order. The three that measure A², A³ and A⁶ each follow that product.
enum class ExpmSweep : uint8_t { Load, Shrink, Second, Third, Sixth, Combine, Add, Store, Finish };

void expm_sweep(const gpu::Stream& stream, const ExpmScratch& scratch, ExpmSweep sweep);
/// Takes each item through its early squarings, however many those are, in one launch.
void expm_early_squarings(const gpu::Stream& stream, const ExpmScratch& scratch);

}  // namespace batchlas::ops
