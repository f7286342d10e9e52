// The singular value decomposition, and what is made of it.
#include "batchlas/ops/gelss.hh"
#include "batchlas/ops/gemm.hh"
#include "batchlas/ops/gesvd.hh"
#include "batchlas/ops/matrix_rank.hh"
#include "batchlas/ops/pinv.hh"
#include "linalg/checks.hh"
#include "linalg/kernel_items.hh"
#include "linalg/request.hh"
#include "linalg/stacks.hh"
#include "ops/svd/gesvd/call.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

int64_t value_count(const AnyMatrix& a) { return std::min(a.rows, a.cols); }
Output& plan_values(Plan& plan) { return plan.vector("s", value_count(plan.in(0)), plan.real()); }

const Function& singular_values = define({
    .name = "singular_values",
    .title = "svdvals",
    .inputs = {{"a"}},
    .plan = [](Plan& plan) { plan_values(plan); },
    .run =
        [](Work& work) {
          batchlas::erased::gesvd(work.queue, work.in[0], work.out[0], {}, {}, {Job::None, Job::None, work.info});
        },
});

/// Flags: the `Job` of U, and that of Vh if it differs.
const Function& singular_triplets = define({
    .name = "singular_triplets",
    .title = "svd",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          const AnyMatrix& a = plan.in(0);
          const auto job = plan.flag(0).as<Job>();
          plan_values(plan);
          plan.matrix("U", a.rows, job == Job::All ? a.rows : value_count(a));
          plan.matrix("Vh", plan.flag(1).as(job) == Job::All ? a.cols : value_count(a), a.cols);
        },
    .run =
        [](Work& work) {
          const auto job = work.flags[0].as<Job>();
          batchlas::erased::gesvd(work.queue, work.in[0], work.out[0], work.out[1], work.out[2],
                                  {job, work.flags[1].as(job), work.info});
        },
});

void plan_polar(Plan& plan) {
  const AnyMatrix& a = plan.in(0);
  const int64_t order = plan.flag(0).as<Side>() == Side::Left ? a.rows : a.cols;
  plan.matrix("U", a.rows, a.cols);
  plan.matrix("P", order, order);
  plan_values(plan).kept = true;
  Output& left = plan.matrix("the left vectors", a.rows, value_count(a));
  left.kept = left.optional = true;
  Output& right = plan.matrix("the right vectors", value_count(a), a.cols);
  right.kept = right.optional = true;
}

/// After the SVD, P is made from A, as the singular values may overflow where P does not.
void run_polar(Work& work) {
  const auto like_a = [&](const AnyMatrix& x) { return passes::sized(x, work.in[0], work.in[0]); };
  const AnyMatrix q = like_a(work.out[0]);
  const AnyMatrix a = work.in[0].data == q.data ? copy_of(work.queue, work.context, work.in[0]) : work.in[0];
  const bool on_left = work.flags[0].as<Side>() == Side::Left;
  const ops::Gesvd whole{.a = a,
                         .s = work.out[2],
                         .u = work.out[3],
                         .v = work.out[4].transposed(),
                         .info = work.info.empty() ? nullptr : work.info.data(),
                         .polar = {q, work.out[1], on_left}};
  if (ops::forms_products(work.context, whole))
    return a.ragged() ? work.context.run_ragged(whole) : work.context.run(whole);

  const AnyMatrix u = work.out[3].given() ? work.out[3] : work.scratch(a.dtype, a.rows, value_count(a));
  const AnyMatrix vh = work.out[4].given() ? work.out[4] : work.scratch(a.dtype, value_count(a), a.cols);
  batchlas::erased::gesvd(work.queue, a, work.out[2], u, vh, {.info = work.info});
  batchlas::erased::gemm(work.queue, like_a(u), like_a(vh), q, {});
  if (on_left) {
    batchlas::erased::gemm(work.queue, a, q, work.out[1], {.transB = Transpose::ConjTrans});
  } else {
    batchlas::erased::gemm(work.queue, q, a, work.out[1], {.transA = Transpose::ConjTrans});
  }
}

/// Flag: the `Side`.
const Function& polar_factors = define({
    .name = "polar_factors",
    .title = "polar",
    .inputs = {{.name = "a", .reusable = true}},
    .plan = plan_polar,
    .run = run_polar,
});

// The functions that truncate an SVD have the flags `denoise` and `cutoff`, as their ops do. Without a cut-off they
// take NumPy's. Their last input, which need not be given, has a cut-off for each item in its place.
constexpr Input cutoffs_input{"rcond", Axes::Number, Type::Real};

/// NumPy's cut-off is max(m, n) ε, with the ε of `precision`.
template <class Options>
Options truncation(const Work& work, AnyMatrix cutoffs, DType precision) {
  using Single = std::numeric_limits<float>;
  using Double = std::numeric_limits<double>;
  const AnyMatrix& a = work.in[0];
  const double epsilon = real_type(precision) == DType::F32 ? Single::epsilon() : Double::epsilon();
  const double most = real_type(a.dtype) == DType::F32 ? Single::max() : Double::max();
  const DefaultCutoffs usual{.a = a, .epsilon = epsilon, .spares_vectors = std::is_same_v<Options, MatrixRankOptions>};
  if (a.ragged() && !work.flags[1].given() && !cutoffs.given()) {
    passes::OnReals<DefaultCutoffs> each{usual};
    cutoffs = each.cutoffs = work.scratch(real_type(a.dtype), 1);
    passes::run_pass(work.context, each);
  }
  const double cutoff = work.flags[1].as(usual.of(a.rows, a.cols));
  return {.cutoff = std::clamp(cutoff, -most, most),
          .denoise = work.flags[0].as<bool>(),
          .cutoffs = cutoffs,
          .info = work.info};
}

/// A third flag says that the cut-off is absolute.
const Function& count_values = define({
    .name = "count_values",
    .title = "matrix_rank",
    .inputs = {{"a"}, {"the tolerance", Axes::Number, Type::Real}},
    .plan = [](Plan& plan) { plan.count("rank"); },
    .run =
        [](Work& work) {
          auto options = truncation<MatrixRankOptions>(work, work.in[1], work.in[0].dtype);
          options.absolute = work.flags[2].as<bool>();
          batchlas::erased::matrix_rank(work.queue, work.in[0], span_of(work.out[0]), options);
        },
});

/// A third flag says that the user gets the rank.
const Function& pseudo_inverse = define({
    .name = "pseudo_inverse",
    .title = "pinv",
    .inputs = {{"a"}, cutoffs_input},
    .plan =
        [](Plan& plan) {
          plan.matrix("the inverse", plan.in(0).cols, plan.in(0).rows);
          Output& rank = plan.count("rank");
          rank.kept = rank.optional = !plan.flag(2).as(false);
        },
    .run =
        [](Work& work) {
          auto options = truncation<PinvOptions>(work, work.in[1], work.in[0].dtype);
          options.counts = span_of(work.out[1]);
          batchlas::erased::pinv(work.queue, work.in[0], work.out[0], options);
        },
});

/// A third flag leaves `s` without entries, which spares an item of full rank its SVD.
void plan_least_squares(Plan& plan) {
  const AnyMatrix& a = plan.in(0);
  const Operand& b = plan.operand(1);
  if (b.axes == 0 || b.item.rows != a.rows) {
    throw ShapeError(
        fmt::format("lstsq: Incompatible dimensions: b has the shape {}, but a needs ({},) or (..., {}, k)",
                    plan.shape_of(1), a.rows, a.rows));
  }
  plan.matrix("X", a.cols, b.item.cols).drops_cols = b.axes == 1;
  plan.count("rank").optional = true;
  plan.vector("s", plan.flag(2).as<bool>() ? 0 : value_count(a), plan.real()).optional = true;
  plan.vector("residuals", a.rows > a.cols ? b.item.cols : 0, plan.real()).optional = true;
}

AnyMatrix unless_empty(const AnyMatrix& values) { return values.rows > 0 ? values : AnyMatrix{}; }

/// For items that share their matrix and its cut-off.
void solve_together(const Stacks& stacks, const Batch& own) {
  const Stack& a = stacks.in[0];
  const Stack& b = stacks.in[1];
  const int64_t items = stacks.batch.items();
  const Stack values = scratch_stack(stacks, own, real_type(a.item.dtype), stacks.out[2].item.rows);
  const Stack ranks = scratch_stack(stacks, own, DType::I32, 1);
  const Stack codes = scratch_stack(stacks, own, DType::I32, 1);
  const Body solve = [](Work& work) {
    auto options = truncation<GelssOptions>(work, work.in[1], DType::F64);
    options.residuals = work.out[1].transposed();
    options.values = unless_empty(work.out[2]);
    options.counts = span_of(work.out[3]);
    options.info = span_of(work.out[4]);
    options.separate_columns = true;
    batchlas::erased::gelss(work.queue, work.in[0], work.in[2], work.out[0], options);
  };
  by_columns(stacks, {a, stacks.in[2], b}, {stacks.out[0], transposed(stacks.out[3])}, solve, {values, ranks, codes});

  Stacks checked = stacks;
  checked.care = Care::Causes;
  checked.info = passes::integers(stacks.context, 1, items, stacks.info);
  diagnose(checked, {.role = Diagnosis::Role::General,
                     .batch = stacks.batch,
                     .a = a,
                     .b = b,
                     .x = flat(stacks.out[0], stacks.batch),
                     .shared_codes = codes});
  passes::run_pass(stacks.context, passes::OnReals<SpreadSpectrum>{{.batch = stacks.batch,
                                                                    .shared_values = values,
                                                                    .shared_ranks = ranks,
                                                                    .info = checked.info,
                                                                    .values = flat(stacks.out[2], stacks.batch),
                                                                    .residuals = flat(stacks.out[3], stacks.batch),
                                                                    .ranks = stacks.out[1].item.item<int32_t>(0),
                                                                    .items = items}});
}

void run_least_squares(Stacks& stacks) {
  if (const std::optional<Batch> own = distinct_items(stacks, std::array{stacks.in[0], stacks.in[2]}))
    return solve_together(stacks, *own);
  each_run(stacks, [](Work& work) {
    auto options = truncation<GelssOptions>(work, work.in[2], DType::F64);
    options.counts = span_of(work.out[1]);
    options.values = unless_empty(work.out[2]);
    options.residuals = work.out[3];
    batchlas::erased::gelss(work.queue, work.in[0], work.in[1], work.out[0], options);
  });
}

const Function& least_squares = define({
    .name = "least_squares",
    .title = "lstsq",
    .inputs = {{"a"}, {"b", Axes::Sides}, cutoffs_input},
    .plan = plan_least_squares,
    .run_stacks = run_least_squares,
});

/// Whether the caller has left the cut-off to the function.
bool is_default(const char* title, const RankOptions& options) {
  if (std::isnan(options.rcond)) runtime::reject("{}: rcond is NaN", title);
  return options.rcond < 0;
}

}  // namespace

erased::Request erased::svd(const AnyMatrix& a, Job left, Job right, Span<int32_t> info) {
  return left == Job::None ? request(singular_values, {}, {a}, info)
                           : request(singular_triplets, {left, right}, {a}, info);
}

erased::Request erased::polar(const AnyMatrix& a, const PolarOptions& options) {
  return request(polar_factors, {options.side}, {a}, options.info);
}

erased::Request erased::matrix_rank(const AnyMatrix& a, const RankOptions& options) {
  if (is_default("matrix_rank", options)) return request(count_values, {true}, {a}, options.info);
  return request(count_values, {false, options.rcond, options.absolute}, {a}, options.info);
}

erased::Request erased::pinv(const AnyMatrix& a, const RankOptions& options) {
  if (options.absolute) runtime::reject("pinv: only matrix_rank takes an absolute cut-off");
  const bool usual = is_default("pinv", options);
  return request(pseudo_inverse, {usual, usual ? 0 : options.rcond}, {a}, options.info);
}

erased::Request erased::lstsq(const AnyMatrix& a, const AnyMatrix& b, const RankOptions& options) {
  if (options.absolute) runtime::reject("lstsq: only matrix_rank takes an absolute cut-off");
  const bool usual = is_default("lstsq", options);
  Request made =
      request(least_squares, {usual, usual ? Flag() : Flag(options.rcond)}, {a, b}, options.info, options.shapes);
  made.last = options.residuals;
  return made;
}

}  // namespace batchlas::linalg
