// Some eigenvectors of a tridiagonal matrix, by inverse iteration.
#include "batchlas/ops/stein.hh"

#include <cmath>

#include "descriptions/described.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/eigen/syev/call.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/tridiagonal/gtsv/call.hh"
#include "ops/tridiagonal/stebz/families.hh"
#include "ops/tridiagonal/stein/call.hh"
#include "ops/tridiagonal/stein/kernel_iteration.hh"
#include "ops/tridiagonal/steqr_bdsqr/checks.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Stein checked_vectors(runtime::Arguments& arguments, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& w,
                      const AnyMatrix& z, const SteinOptions& options) {
  check_diagonals(arguments, d, e);
  return {.d = arguments.input("d", d, {d.rows, 1}),
          .e = e,
          .w = arguments.input("w", w, {std::min(w.rows, d.rows), 1}),
          .z = arguments.output("Z", z, {d.rows, w.rows, vector_type(d, z)}),
          .info = arguments.info(options.info)};
}

/// One step of inverse iteration on each column of `x`. It takes a quarter of the columns at a time, to bound the
/// scratch, or more if they are small.
void filter(Context& context, const Diagonals& matrix, const AnyMatrix& w, const AnyMatrix& x, float width,
            bool random) {
  const int64_t n = x.rows;
  const DType complex = x.dtype == DType::F32 ? DType::C64 : DType::C128;
  const int64_t small = (int64_t{128} << 10) / std::max<int64_t>(n * x.batch * size_of(complex), 1);
  for_each_chunk(context, x.cols, std::max((x.cols + 3) / 4, small), [&](int64_t first, int64_t count) {
    const auto columns = [&] { return context.scratch(complex, n, count, x.batch); };
    const ShiftSystems systems{.matrix = matrix,
                               .w = w.block(first, 0, count, 1),
                               .x = x.block(0, first, n, count),
                               .d = columns(),
                               .e = columns(),
                               .b = columns(),
                               .seed = random ? first : -1,
                               .width = width};
    run_pass(context, OnReals<ShiftSystems>{systems});
    const auto items = [&](const AnyMatrix& a) { return AnyMatrix::packed(a.data, complex, n, 1, count * x.batch); };
    const AnyMatrix beside = items(systems.e).block(0, 0, n - 1, 1);
    context.run(Gtsv{.dl = beside, .d = items(systems.d), .du = beside, .b = items(systems.b), .x = items(systems.b)});
    const AnyMatrix parts{systems.b.data, x.dtype, 2 * n, count, x.batch, 1, 2 * n, 2 * n * count};
    AnyMatrix imaginary = parts.block(1, 0, n, count);
    imaginary.inc = 2;
    run_pass(context, Move{.from = imaginary, .to = systems.x});
  });
}

/// All vectors are iterated together and kept orthonormal. A Rayleigh-Ritz step then sorts out each cluster.
///
/// A cluster that is a few times wider than the filter leaves the columns nearly dependent. QR then magnifies their
/// rounding errors, which have components anywhere in the spectrum. The last filter is wide enough to be flat over such
/// a cluster, so it removes those components and leaves the columns well conditioned.
void invert(Context& context, const Stein& call, const Knobs& /*knobs*/) {
  const int64_t n = call.z.rows;
  const int64_t k = call.z.cols;
  const Diagonals matrix = normalised(context, call.d, call.e, n);
  // A copy of a real Z would take the scratch over six times the operands.
  const AnyMatrix x = is_complex(call.z.dtype) ? context.scratch(call.dtype(), n, k, call.d.batch) : call.z;
  const AnyMatrix values = reals_for(context, x, k);
  for (int step = 0; step < 3; ++step) {
    filter(context, matrix, call.w, x, step < 2 ? 2 : 2 * std::sqrt(static_cast<float>(k)), step == 0);
    context.run(Geqrf{.a = x, .out = x, .tau = values});
    context.run(Orgqr{{.v = x, .tau = values, .c = {}, .out = x}});
  }
  const AnyMatrix small = context.scratch(x.dtype, k, k, x.batch);
  {
    const Context::Scope scope(context);
    const AnyMatrix product = scratch_like(context, x);
    run_pass(context, OnReals<MultiplyTridiagonal>{{.matrix = matrix, .x = x, .y = product}});
    context.run(Gemm{{.a = x.transposed(), .b = product, .c = small, .out = small, .alpha = {1}}});
  }
  context.run(Syev{.a = small, .w = values, .vectors = small});
  const AnyMatrix vectors = scratch_like(context, x);
  int32_t* const bad_values = integers(context, 1, x.batch);
  context.run(Gemm{{.a = x, .b = small, .c = vectors, .out = vectors, .alpha = {1}}});
  run_pass(context, OnReals<CountBadEigenvalues>{
                        {.matrix = matrix, .w = call.w, .quotients = values, .bad_values = bad_values}});
  run_groups(context, WriteResults{.shape = x,
                                   .scales = matrix.scales,
                                   .values = {},
                                   .left = {vectors, call.z},
                                   .failures = bad_values,
                                   .info = call.info});
}

const auto& stein_op = define_op<Stein>(subset_op("stein", "subspace", invert));

const Described stein_description(erased::stein, stein<float>, stein_op, checked_vectors,
                                  {.summary = {.does = "Some eigenvectors of a tridiagonal matrix"},
                                   .operands = {input("d"), input("e"), input("w"), "z"},
                                   .c = "n k d[n] e[n-1] w[k] z[n,k] info"});

}  // namespace

constinit decltype(erased::stein) erased::stein{stein_description};

}  // namespace batchlas
