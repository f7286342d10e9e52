// The families that gemm and the structured products share.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "select/vendor_loop.hh"

namespace batchlas::ops {

/// Whether an operand is column-major or row-major in memory, be that from its layout or from a transpose flag.
inline Transpose storage(const AnyMatrix& operand) {
  return std::abs(operand.inc) > std::abs(operand.ld) ? Transpose::Trans : Transpose::NoTrans;
}

inline Coefficient coefficient(std::complex<double> value) { return {value.real(), value.imag()}; }

/// In a ragged batch, the order of a square factor is its active rows or, without those, its active columns.
inline AnyMatrix square(AnyMatrix a) {
  a.active_rows = a.active_cols = a.active_rows == nullptr ? a.active_cols : a.active_rows;
  return a;
}

/// The driver that shares the depth of a product out.
select::FamilyOf<Gemm> split_depth();

/// A limit for a CPU kernel that gives each item one lane of one thread, however many right-hand sides it has.
template <class Call>
Refusal fits_a_lane(const Call& call) {
  return call.order() <= 64 && call.x.cols <= 128 ? nullptr : "the order is above 64, or it has more than 128 columns";
}

template <class Call>
std::vector<select::FamilyOf<Call>> product_families() {
  using namespace select;
  std::vector families{gpu_family<Call>("packed", product_packed, {{"rows", {4, 8}}}),
                       ragged_too(gpu_family<Call>("tiled", product_tiled, {{"side", {64, 32, 48, 96, 128}}})),
                       ragged_too(gpu_family<Call>("tall", product_tall)),
                       ragged_too(gpu_family<Call>("gram", product_gram, {{"side", {32, 16}}})),
                       cpu_family<Call, Product>("lanes", order_at_most<16>, BATCHLAS_PER_ISA(product_lanes))};
  families.push_back(revised(2, ragged_too(gpu_family<Call>("warpgroup", product_warpgroup))));
  if constexpr (std::is_same_v<Call, Gemm>) {
    families.push_back(ragged_too(gpu_family<Call>("tf32", product_tf32, {{"side", {64, 128}}})));
    families.push_back(cpu_family<Call, Product>("micro", order_at_most<64>, BATCHLAS_PER_ISA(product_micro)));
  }
  families.push_back(ragged_too(cpu_family<Call, Product>("blocked", any_size, BATCHLAS_PER_ISA(product_blocked))));
  if constexpr (std::is_same_v<Call, Gemm>) families.push_back(split_depth());
  families.push_back(vendor_family<Call>());
  families.push_back(vendor_loop_family<Call>());
  return families;
}

/// The definition of symm, hemm, trmm or a rank-k update.
select::Op<StructuredProduct>::Definition structured_op(std::string name);

}  // namespace batchlas::ops
