// The rank of an item, from its singular values.
#pragma once

#include "batchlas/gpu/entries.hh"
#include "device/exponent.hh"
#include "device/overflow.hh"
#include "ops/svd/pinv/call.hh"

namespace batchlas::ops {

/// The relative cut-off that rounding sets. It grows with the root of the longer side.
template <class W>
BATCHLAS_DEVICE W noise_of_item(const Truncation& call, int64_t item) {
  const AnyMatrix& a = call.a;
  if (!a.ragged() || a.empty()) return call.noise.as<W>();
  const auto longer = static_cast<W>(gpu::max(a.rows_of(item), a.cols_of(item)));
  return call.noise.as<W>() *
         device::SquareRoot<W>(gpu::max(longer, W{1}) / static_cast<W>(gpu::max(a.rows, a.cols))).root;
}

/// Writes the rank, the status and the values, which are `s` times 2 to the `shift`. If it `inverts`, it then turns `s`
/// into the divisors of U's columns, and returns the shift of the pseudoinverse.
template <class R>
BATCHLAS_DEVICE int truncate(const Truncation& call, int64_t item, R* s, int shift, int32_t code, bool inverts) {
  using namespace device;
  using W = gpu::Threshold<R>;
  const int64_t count = call.values_of(item);
  const W cutoff = call.cutoffs.given() ? *call.cutoffs.item<R>(item) : call.cutoff.as<W>();
  if (cutoff != cutoff) code = -1;
  const W largest = count > 0 ? s[0] : 0;
  const W bound = call.absolute ? shifted(cutoff, -shift) : cutoff * largest;
  const bool denoise = call.denoise || (call.b.given() && cutoff < 0);
  // matrix_rank may count zero singular values if its cut-off is negative, but pinv and gelss never divide by them.
  const W floor = denoise || call.x.given() ? max(bound, denoise ? noise_of_item<W>(call, item) * largest : 0) : bound;
  int32_t rank = 0;
  while (code == 0 && rank < count && s[rank] > floor) ++rank;
  call.counts[item] = rank;
  call.info[item] = code;
  for (int64_t k = 0; call.values.given() && k < count; ++k)
    *gpu::address<R>(call.values, {k, 0, item}) = shifted(s[k], shift);
  if (!inverts) return 0;
  const int own = rank > 0 ? excess_of<R>(-exponent_of(s[rank - 1]) - shift) : 0;
  for (int64_t k = 0; k < count; ++k) s[k] = k < rank ? shifted(s[k], shift + own) : Constants<R>::infinity;
  return own;
}

}  // namespace batchlas::ops
