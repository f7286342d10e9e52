// potrf around a vendor's routine.
#pragma once

#include "ops/cholesky/potrf/call.hh"
#include "select/op.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Potrf;

/// The same factorisation on the other triangle: if A = L Lᴴ, then Aᵀ = (Lᵀ)ᴴ Lᵀ.
inline Potrf transposed(const Potrf& call) {
  return {.a = call.a.transposed(),
          .out = call.out.transposed(),
          .uplo = call.uplo == Uplo::Lower ? Uplo::Upper : Uplo::Lower,
          .fill = call.fill,
          .info = call.info};
}

/// `factor(context, a, uplo, info)` works in place: on `out` if `direct`, and else on a copy.
template <class Library>
void potrf(Context& context, const Potrf& call, bool direct, const auto& factor) {
  const Part part = triangle(call.uplo);
  const auto rest = call.fill ? Transfer::Rest::Zero : Transfer::Rest::Nothing;
  const int64_t chunk = Library::chunk_size(context, item_bytes(call.a));
  for_each_chunk(context, call.a.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix out = call.out.items(first, count);
    const AnyMatrix work = direct ? out : scratch_like(context, out);
    int32_t* info = integers_or_scratch(context, call.info, first, count);
    transfer<Library>(
        context,
        {.from = call.a.items(first, count), .to = work, .part = part, .rest = direct ? rest : Transfer::Rest::Zero});
    factor(context, work, call.uplo, info);
    Library::run(context, CheckDiagonal{.factor = work, .info = info});
    if (direct && !call.fill) return;
    transfer<Library>(context, {.from = work,
                                .to = out,
                                .part = part,
                                .rest = rest,
                                .info = call.fill ? info : nullptr,
                                .failed = Transfer::Failed::Nan});
  });
}

/// The same for a routine that takes either triangle, and leaves the other alone.
template <class Library>
void potrf_as_it_lies(Context& context, const Potrf& call, const auto& factor) {
  const Potrf turned = is_column_major(call.out) ? call : transposed(call);
  potrf<Library>(context, turned, is_column_major(turned.out), factor);
}

}  // namespace batchlas::vendor
