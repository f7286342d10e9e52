// Divide and conquer, a level at a time over the whole batch. The order is padded to a leaf times a power of two, so
// that all merges of a level are items of one size, and their vectors come from one product.
#include "batchlas/ops/stedc.hh"

#include <bit>

#include "batchlas/ops/bdsdc.hh"
#include "descriptions/described.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"
#include "ops/tridiagonal/steqr_bdsqr/checks.hh"
#include "passes/run_per_isa.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

void iterate(Context& context, const Spectrum& call) {
  call.singular ? context.run(Bdsqr{call}) : context.run(Steqr{call});
}

/// The vectors of every subproblem of a level, stored as rows. The last level's go to `whole_`. The levels before it
/// alternate between `half_` and the second half of the weights, which only the last level's weights reach.
class Vectors {
 public:
  /// If they are merged after `earlier`, they end in the place of its weights.
  Vectors(Context& context, const AnyMatrix& like, int64_t order, bool wanted, const Vectors* earlier = nullptr)
      : like_(like), order_(order) {
    if (!wanted) return;
    whole_ = earlier != nullptr ? earlier->weights_ : context.scratch(like.dtype, order, order, like.batch).data;
    half_ = context.scratch(like.dtype, order, order / 2, like.batch).data;
    weights_ = context.scratch(like.dtype, order, order, like.batch).data;
  }

  AnyMatrix of_blocks(int64_t size) const {
    if (size == order_ || whole_ == nullptr) return blocks(whole_, size);
    if (std::countr_zero(static_cast<uint64_t>(order_ / size)) % 2 == 1) return blocks(half_, size);
    const auto half = static_cast<std::size_t>(order_ * order_ / 2 * like_.batch * size_of(like_.dtype));
    return blocks(static_cast<char*>(weights_) + half, size);
  }
  AnyMatrix weights(int64_t size) const { return blocks(weights_, size); }

  /// Multiplies the halves' vectors by those of their merges. The last merge stores the vectors as columns.
  void merge(Context& context, const Level& level) const {
    if (whole_ == nullptr) return;
    const int64_t size = level.size();
    const int64_t half = size / 2;
    const AnyMatrix halves = of_blocks(half);
    if (level.compacts) {
      constexpr std::array<void (*)(const MergeVectors&), std::size(simd::all_isas)> kernels =
          BATCHLAS_PER_ISA(merge_vectors_on_cpu);
      const MergeVectors call{level, weights(size), halves,
                              size < order_ ? of_blocks(size) : of_blocks(size).transposed()};
      return context.step("merge vectors",
                          [&] { kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(call); });
    }
    const auto by_halves = [&](const AnyMatrix& a) {
      return AnyMatrix::packed(a.data, a.dtype, size, half, 2 * a.batch);
    };
    if (size < order_) {
      const AnyMatrix out = by_halves(of_blocks(size));
      return context.run_uniform(
          Gemm{{.a = by_halves(weights(size)), .b = halves, .c = out, .out = out, .alpha = {1}}});
    }
    for (const int64_t side : {0, 1}) {
      AnyMatrix own = halves.items(side, like_.batch);
      own.stride *= 2;
      const AnyMatrix out = of_blocks(size).block(side * half, 0, half, size);
      context.run_uniform(Gemm{{.a = own.transposed(),
                                .b = weights(size).block(0, side * half, size, half).transposed(),
                                .c = out,
                                .out = out,
                                .alpha = {1}}});
    }
  }

 private:
  AnyMatrix blocks(void* data, int64_t size) const {
    return data == nullptr ? AnyMatrix{}
                           : AnyMatrix::packed(data, like_.dtype, size, size, order_ / size * like_.batch);
  }

  AnyMatrix like_;
  int64_t order_;
  void* whole_ = nullptr;
  void* half_ = nullptr;
  void* weights_ = nullptr;
};

template <class Pass>
void run_level(Context& context, const Pass& pass) {
  run_real_pass(context, pass, BATCHLAS_PER_ISA(run_level_on_cpu));
}

template <bool Singular>
void solve_merges(Context& context, const Level& level) {
  run_level(context, SortPoles{level});
  run_groups(context, Deflate{level});
  run_level(context, FindRoots<Singular>{level});
  run_level(context, RecomputeZ<Singular>{level});
  run_level(context, FormVectors<Singular>{level});
}

void divide_and_conquer(Context& context, const Spectrum& call, const Knobs& knobs) {
  const int64_t n = call.order();
  const int64_t batch = call.d.batch;
  if (!call.left.given() || n <= knobs["leaf"]) return iterate(context, call);
  const auto leaves = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>((n - 1) / knobs["leaf"] + 1)));
  const int64_t leaf = (n + leaves - 1) / leaves;
  const int64_t order = leaf * leaves;

  const Diagonals matrix = normalised(context, call.d, call.e, order);
  const AnyMatrix values = reals_for(context, call.d, order);
  const auto pieces = [&](const AnyMatrix& a, int64_t size) {
    return AnyMatrix::packed(a.data, a.dtype, size, 1, order / size * batch);
  };
  const Vectors left(context, call.d, order, true);
  const Vectors right(context, call.d, order, call.singular, &left);
  int32_t* const failures = integers(context, leaves, batch);
  run_pass(
      context,
      OnReals<Tear>{{.matrix = matrix, .values = values, .leaf = static_cast<int>(leaf), .singular = call.singular}});
  const Spectrum small{.d = pieces(values, leaf),
                       .e = pieces(matrix.e, leaf).block(0, 0, leaf - 1, 1),
                       .values = pieces(values, leaf),
                       .left = left.of_blocks(leaf).transposed(),
                       .right = right.of_blocks(leaf).transposed(),
                       .info = failures,
                       .singular = call.singular};
  iterate(context, small);

  const auto list = [&](int64_t bytes) { return context.scratch(DType::I32, bytes / 4, order, batch).data; };
  Level level{.matrix = matrix,
              .given = call.d,
              .values = {},
              .halves = {},
              .entries = list(Level::entry_bytes(call.dtype())),
              .poles = list(2 * size_of(call.dtype())),
              .roots = list(2 * size_of(call.dtype())),
              .counts = integers(context, leaves / 2, batch)};
  for (int64_t size = 2 * leaf; size <= order; size *= 2) {
    level.values = pieces(values, size);
    level.halves = (call.singular ? right : left).of_blocks(size / 2);
    level.compacts = !context.device().is_gpu() && size > simd::max_order;
    level.left = left.weights(size);
    level.right = right.weights(size);
    call.singular ? solve_merges<true>(context, level) : solve_merges<false>(context, level);
    left.merge(context, level);
    right.merge(context, level);
  }

  AnyMatrix shape = call.d;
  shape.cols = n;
  shape.active_cols = shape.active_rows;
  shape.skipped_cols = shape.skipped_rows;
  run_groups(context, WriteResults{.shape = shape,
                                   .scales = matrix.scales,
                                   .values = {values, call.values},
                                   .left = {(call.lower ? right : left).of_blocks(order), call.left},
                                   .right = {(call.lower ? left : right).of_blocks(order), call.right},
                                   .failures = failures,
                                   .solvers = leaves,
                                   .info = call.info});
}

std::vector<FamilyOf<Spectrum>> families() {
  return {ragged_too(driver<Spectrum>("levels", always, divide_and_conquer, {{"leaf", {16, 32, 8}}}))};
}

const auto& stedc_op = define_op<Spectrum, Stedc>(spectrum_op("stedc", families()));
const auto& bdsdc_op = define_op<Spectrum, Bdsdc>(spectrum_op("bdsdc", families()));

const Described stedc_description(erased::stedc, stedc<float>, stedc_op, checked_tridiagonal<StedcOptions>,
                                  {.summary = {.does = "Tridiagonal eigenproblem, by divide and conquer"},
                                   .operands = {"d", input("e"), optional("z")},
                                   .options = {reals(vectors("out"))},
                                   .c = "jobz n d[n] e[n-1] z[n] info"});

const Described bdsdc_description(erased::bdsdc, bdsdc<float>, bdsdc_op, checked_bidiagonal<BdsdcOptions>,
                                  {.summary = {.does = "Bidiagonal SVD, by divide and conquer"},
                                   .operands = {"d", input("e"), optional("u"), optional("vh")},
                                   .options = {reals(vectors("out"))},
                                   .c = "jobz uplo n d[n] e[n-1] u[n] vh[n] info"});

}  // namespace

constinit decltype(erased::stedc) erased::stedc{stedc_description};
constinit decltype(erased::bdsdc) erased::bdsdc{bdsdc_description};

}  // namespace batchlas
