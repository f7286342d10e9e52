// Divide and conquer, a level at a time over the whole batch. The order is padded to a leaf times a power of two, so
// that all merges of a level are items of one size, and their vectors come from one product.
#include "batchlas/ops/stedc.hh"

#include <bit>

#include "batchlas/ops/bdsdc.hh"
#include "descriptions/described.hh"
#include "ops/blas/gemm/call.hh"
#include "ops/tridiagonal/planned_batch.hh"
#include "ops/tridiagonal/stedc_bdsdc/call.hh"
#include "ops/tridiagonal/stedc_bdsdc/kernel_merge.hh"
#include "ops/tridiagonal/steqr_bdsqr/checks.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

void iterate(Context& context, const Spectrum& call) {
  call.singular ? context.run(Bdsqr{call}) : context.run(Steqr{call});
}

/// The vectors of every subproblem of a level, stored as rows. The last level's go to `whole_`, as columns. The levels
/// before it alternate between `half_` and the second half of the weights, which only the last level's weights reach.
class Vectors {
 public:
  /// They end in `target` if that is given. Else, if they are merged after `earlier`, they end in the place of its
  /// weights. What does not hold the results comes from `loan` if that is given.
  Vectors(Context& context, const AnyMatrix& like, int64_t order, bool wanted, const AnyMatrix& target,
          const AnyMatrix& loan, const Vectors* earlier = nullptr)
      : like_(like), order_(order), whole_(target) {
    if (!wanted) return;
    if (!target.given())
      whole_ = earlier != nullptr ? earlier->weights(order) : context.scratch(like.dtype, order, order, like.batch);
    const auto take = [&](bool borrows, int64_t first, int64_t cols) {
      if (!borrows) return context.scratch(like.dtype, order, cols, like.batch).data;
      return AnyMatrix::packed(loan.data, like.dtype, order, 2 * order, 1).block(0, first, order, cols).data;
    };
    half_ = take(loan.given(), earlier != nullptr ? order / 2 : 0, order / 2);
    weights_ = take(loan.given() && earlier != nullptr, order, order);
  }

  AnyMatrix of_blocks(int64_t size) const {
    if (size == order_ || !whole_.given()) return whole_;
    if (std::countr_zero(static_cast<uint64_t>(order_ / size)) % 2 == 1) return blocks(half_, size);
    const auto half = static_cast<std::size_t>(order_ * order_ / 2 * like_.batch * size_of(like_.dtype));
    return blocks(static_cast<char*>(weights_) + half, size);
  }
  AnyMatrix weights(int64_t size) const { return blocks(weights_, size); }

  /// Multiplies the halves' vectors by those of their merges. The last merge stores the vectors as columns.
  void merge(Context& context, const Level& level) const {
    if (!whole_.given()) return;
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
      const AnyMatrix out = whole_.block(side * half, 0, std::min(half, whole_.rows - side * half), whole_.cols);
      context.run_uniform(Gemm{{.a = own.transposed().block(0, 0, out.rows, half),
                                .b = weights(size).block(0, side * half, out.cols, half).transposed(),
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
  AnyMatrix whole_;
  void* half_ = nullptr;
  void* weights_ = nullptr;
};

/// Several lanes share a value if the GPU has room for them all, and each is left with a few poles.
int lanes_for(const Context& context, const Level& level) {
  const int64_t values = level.matrix.d.rows * planned_batch(context, level.given.batch);
  const int64_t threads = int64_t{context.stream().limits.multiprocessors} * 1024;
  int lanes = most_lanes;
  while (lanes > 1 && (lanes * values > threads || 8 * lanes > level.size())) lanes /= 4;
  return lanes;
}

template <class Pass>
void run_level(Context& context, const Pass& pass) {
  constexpr std::array<void (*)(const Pass&), std::size(simd::all_isas)> on_cpu = BATCHLAS_PER_ISA(run_level_on_cpu);
  context.step(Pass::name, [&] {
    if (context.device().is_gpu()) return run_level_on_gpu(context.stream(), pass, lanes_for(context, pass));
    on_cpu.at(static_cast<std::size_t>(context.settings().cpu_isa))(pass);
  });
}

template <bool Singular>
void solve_merges(Context& context, const Level& level) {
  run_level(context, SortPoles{level});
  run_groups(context, Deflate{level});
  run_level(context, FindRoots<Singular>{level});
  run_level(context, RecomputeZ<Singular>{level});
  run_level(context, FormVectors<Singular>{level});
}

int64_t leaves_for(const Spectrum& call, int64_t largest) {
  const int64_t n = call.order();
  auto leaves = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>((n - 1) / largest + 1)));
  // A loan has room for only so much padding.
  while (call.loan.given() && (n + leaves - 1) / leaves * leaves > n + n / 10) leaves /= 2;
  return leaves;
}

void divide_and_conquer(Context& context, const Spectrum& call, int64_t leaves,
                        void (*solve)(Context&, const Spectrum&)) {
  const int64_t n = call.order();
  const int64_t batch = call.d.batch;
  const int64_t leaf = (n + leaves - 1) / leaves;
  const int64_t order = leaf * leaves;

  const Diagonals matrix = normalised(context, call.d, call.e, order);
  const AnyMatrix values = reals_for(context, call.d, order);
  const auto pieces = [&](const AnyMatrix& a, int64_t size) {
    return AnyMatrix::packed(a.data, a.dtype, size, 1, order / size * batch);
  };
  // A CPU's last merge writes the padding too.
  const bool direct = call.any_signs && (context.device().is_gpu() || order == n) && !call.d.ragged() &&
                      !call.left.ragged() && !is_complex(call.left.dtype) && !call.loan.given();
  const auto target = [&](bool of_left) {
    return direct ? (of_left != call.lower ? call.left : call.right) : AnyMatrix{};
  };
  const Vectors left(context, call.d, order, true, target(true), call.loan);
  const Vectors right(context, call.d, order, call.singular, target(false), call.loan, &left);
  int32_t* const failures = integers(context, leaves, batch);
  run_pass(
      context,
      OnReals<Tear>{{.matrix = matrix, .values = values, .leaf = static_cast<int>(leaf), .singular = call.singular}});
  const Spectrum small{.d = pieces(values, leaf),
                       .e = pieces(matrix.e, leaf).block(0, 0, leaf - 1, 1),
                       .values = pieces(values, leaf),
                       .left = leaves == 1 ? left.of_blocks(leaf) : left.of_blocks(leaf).transposed(),
                       .right = right.of_blocks(leaf).transposed(),
                       .info = failures,
                       .singular = call.singular};
  solve(context, small);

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
  const auto copy = [&](const Vectors& from, const AnyMatrix& to) {
    return direct ? ResultCopy{} : ResultCopy{from.of_blocks(order), to};
  };
  run_groups(context, WriteResults{.shape = shape,
                                   .scales = matrix.scales,
                                   .values = {values, call.values},
                                   .left = copy(call.lower ? right : left, call.left),
                                   .right = copy(call.lower ? left : right, call.right),
                                   .failures = failures,
                                   .solvers = leaves,
                                   .info = call.info});
}

void from_iterated_leaves(Context& context, const Spectrum& call, const Knobs& knobs) {
  const int64_t leaves = leaves_for(call, knobs["leaf"]);
  if (!call.left.given() || leaves == 1) return iterate(context, call);
  divide_and_conquer(context, call, leaves, iterate);
}

Refusal takes_subtrees(const Context& context, const Spectrum& call, const Knobs& /*knobs*/) {
  gpu::Stream probe = context.stream();
  probe.probe = true;
  const Refusal refusal = precision_refusal(context, call.dtype());
  return refusal != nullptr ? refusal : solve_leaves(probe, call);
}

void from_subtrees(Context& context, const Spectrum& call, const Knobs& /*knobs*/) {
  // Below this order the lists of a merge would take too much scratch.
  if (!call.left.given() || call.order() < 16) return iterate(context, call);
  divide_and_conquer(context, call, leaves_for(call, largest_leaf(call.dtype())),
                     [](Context& context, const Spectrum& leaves) {
                       context.step("solve leaves", [&] { solve_leaves(context.stream(), leaves); });
                     });
}

FamilyOf<Spectrum> levels() {
  return ragged_too(driver<Spectrum>("levels", always, from_iterated_leaves, {{"leaf", {16, 32, 8}}}));
}

FamilyOf<Spectrum> subtrees() {
  return ragged_too(family<Spectrum>("subtrees", FamilyKind::GpuDriver, {}, takes_subtrees, from_subtrees));
}

const auto& stedc_op = define_op<Spectrum, Stedc>(spectrum_op("stedc", {subtrees(), levels()}));
const auto& bdsdc_op = define_op<Spectrum, Bdsdc>(spectrum_op("bdsdc", {levels()}));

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
