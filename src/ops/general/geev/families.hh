// What geev and gees share: the families that keep an item on chip.
#pragma once

#include "batchlas/flags.hh"
#include "ops/general/geev/kernel_call.hh"
#include "select/scratch_family.hh"

namespace batchlas::ops {

/// `Translate` gives the kernels' form of a call, and `Limit` says whether they can serve it at all.
template <class Call, OnChip (*Translate)(const Call&), Refusal (*Limit)(const Call&) = select::any_size<Call>>
struct OnChipFamilies {
  /// These and then `others`.
  static std::vector<select::FamilyOf<Call>> and_then(const std::vector<select::FamilyOf<Call>>& others) {
    using namespace select;
    std::vector<FamilyOf<Call>> all{
        ragged_too(gpu_family<Call, Call>("thread", on_gpu<general_thread>)),
        ragged_too(gpu_family<Call, Call>("team", on_gpu<general_team>, {{"rows", {1, 2, 4}}})),
        ragged_too(scratch_family<Call>("block", on_gpu<general_block, Scratch&>)),
        ragged_too(cpu_family<Call>("lanes", within_cache, BATCHLAS_PER_ISA(in_lanes)))};
    all.insert(all.end(), others.begin(), others.end());
    return all;
  }

 private:
  template <auto Kernel, class... Rest>
  static Refusal on_gpu(const gpu::Stream& stream, const Call& call, const select::Knobs& knobs, Rest... rest) {
    const Refusal refusal = Limit(call);
    return refusal != nullptr ? refusal : Kernel(stream, Translate(call), knobs, rest...);
  }

  template <simd::Isa Isa>
  static void in_lanes(const Call& call, const select::Knobs& knobs) {
    general_lanes<Isa>(Translate(call), knobs);
  }

  static Refusal within_cache(const Call& call) {
    const Refusal refusal = Limit(call);
    return refusal != nullptr ? refusal : select::order_at_most<128>(call);
  }
};

}  // namespace batchlas::ops
