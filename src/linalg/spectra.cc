// Eigenvalues and eigenvectors of Hermitian and tridiagonal items, and functions of a Hermitian matrix.
#include <cmath>

#include "batchlas/ops/gemm.hh"
#include "batchlas/ops/stebz.hh"
#include "batchlas/ops/stedc.hh"
#include "batchlas/ops/stein.hh"
#include "batchlas/ops/syev.hh"
#include "batchlas/ops/syevx.hh"
#include "batchlas/ops/sygv.hh"
#include "linalg/checks.hh"
#include "linalg/kernel_items.hh"
#include "linalg/request.hh"
#include "linalg/solves.hh"
#include "linalg/stacks.hh"
#include "ops/eigen/sygv/call.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"
#include "select/binding.hh"
#include "select/op.hh"

namespace batchlas::linalg {
namespace {

// Every function of this file has the flags `first` and `last` at these places. They are the ranks, from 0, of the
// pairs that are wanted, and are not given if all are.
constexpr std::size_t first_flag = 1;
constexpr std::size_t last_flag = 2;

template <bool Vectors>
void plan_pairs(Plan& plan, int64_t order, const char* range) {
  const auto first = plan.flag(first_flag).as<int64_t>(0);
  const auto last = plan.flag(last_flag).as<int64_t>(order - 1);
  if (plan.flag(first_flag).given() && (first < 0 || last < first - 1 || last >= order))
    runtime::reject("{}: {} is ({}, {}); it needs 0 <= first <= last < {}", plan.title(), range, first, last, order);
  plan.vector("w", last - first + 1, plan.real());
  if (Vectors) plan.matrix("V", order, last - first + 1);
}

template <bool Vectors>
void plan_hermitian(Plan& plan) {
  if (plan.in(1).given() && plan.order(0) != plan.order(1)) {
    runtime::reject("{}: a has the shape {} and b {}; they need one order", plan.title(), plan.shape_of(0),
                    plan.shape_of(1));
  }
  plan_pairs<Vectors>(plan, plan.order(0), "subset_by_index");
}

AnyMatrix vectors_of(const Work& work) { return work.out.size() > 1 ? work.out[1] : AnyMatrix{}; }
Job job_of(const AnyMatrix& vectors) { return vectors.given() ? Job::Vectors : Job::None; }

/// Whether to find all pairs. Divide and conquer finds all vectors sooner than inverse iteration finds a third of them.
bool takes_all(const Work& work) {
  const int64_t order = work.in[0].rows;
  return work.out[0].rows == order || work.in[0].ragged() || (vectors_of(work).given() && 3 * work.out[0].rows > order);
}

/// A square of the order that each item of `a` has.
AnyMatrix with_order_of(const AnyMatrix& a, const AnyMatrix& square) {
  const AnyMatrix by_rows = a.active_rows == nullptr ? a.transposed() : a;
  return passes::sized(square, by_rows, by_rows.transposed());
}

/// Has `solve(w, v)` find all pairs, and keeps those that are wanted.
void from_all_pairs(const Work& work, const auto& solve) {
  const AnyMatrix& w = work.out[0];
  const AnyMatrix v = vectors_of(work);
  const int64_t order = work.in[0].rows;
  if (w.rows == order) return solve(w, v);
  const AnyMatrix values = work.scratch(w.dtype, order);
  const AnyMatrix vectors = v.given() ? work.scratch(v.dtype, order, order) : v;
  solve(values, vectors);
  const auto first = work.flags[first_flag].as<int64_t>();
  const auto keep = [&](const AnyMatrix& part, const AnyMatrix& to) {
    passes::run_pass(work.context, passes::Move{.from = part, .to = passes::sized(to, part, part)});
  };
  keep(with_order_of(work.in[0], values).block(first, 0, w.rows, 1), w);
  if (v.given()) keep(with_order_of(work.in[0], vectors).block(0, first, order, w.rows), v);
}

void run_hermitian(Work& work) {
  const auto uplo = work.flags[0].as<Uplo>();
  if (takes_all(work)) {
    return from_all_pairs(work, [&](const AnyMatrix& w, const AnyMatrix& v) {
      batchlas::erased::syev(work.queue, work.in[0], w, {.jobz = job_of(v), .uplo = uplo, .info = work.info, .out = v});
    });
  }
  batchlas::erased::syevx(work.queue, work.in[0], work.out[0], vectors_of(work),
                          {.jobz = job_of(vectors_of(work)),
                           .uplo = uplo,
                           .range = Range::Index,
                           .first = work.flags[first_flag].as<int64_t>(),
                           .info = work.info});
}

/// Inputs: A and B, or A, the factor of B and its `info`.
void solve_pencils(Work& work) {
  const auto uplo = work.flags[0].as<Uplo>();
  from_all_pairs(work, [&](const AnyMatrix& w, const AnyMatrix& v) {
    if (work.in.size() == 2) {
      batchlas::erased::sygv(work.queue, work.in[0], work.in[1], w,
                             {.jobz = job_of(v), .uplo = uplo, .info = work.info, .out = v});
    } else {
      work.context.run(ops::Sygv{
          {.a = work.in[0], .w = w, .vectors = v, .uplo = uplo, .info = work.info.data()}, work.in[1], work.in[2]});
    }
  });
}

void run_pencil(Stacks& stacks) {
  const auto uplo = stacks.flags[0].as<Uplo>();
  if (const std::optional<Batch> own = distinct_items(stacks, stacks.in.last(1))) {
    const SharedFactors found = factorise_each(stacks, *own, stacks.in[1], uplo);
    const std::array inputs{stacks.in[0], found.factors, found.codes};
    each_run({stacks, stacks.batch, inputs, stacks.out, stacks.info}, solve_pencils);
  } else {
    each_run(stacks, solve_pencils);
  }
  if (stacks.care != Care::Causes) return;
  diagnose(stacks, {.role = Diagnosis::Role::Pencil,
                    .batch = stacks.batch,
                    .a = as_lower(stacks.in[0], uplo),
                    .b = as_lower(stacks.in[1], uplo),
                    .codes = stacks.info});
}

/// Its first flag is the `Uplo`.
template <bool Vectors>
const Function& define_hermitian(const char* name, bool generalised) {
  Function function{.name = name,
                    .title = Vectors ? "eigh" : "eigvalsh",
                    .inputs = {{.name = "a", .reusable = Vectors}},
                    .plan = plan_hermitian<Vectors>,
                    .run = run_hermitian};
  if (generalised) {
    function.inputs.push_back({"b"});
    function.run = nullptr;
    function.run_stacks = run_pencil;
    function.diagnoses = Care::Causes;
  }
  return define(function);
}

const Function& eigenvalues = define_hermitian<false>("eigenvalues", false);
const Function& eigenpairs = define_hermitian<true>("eigenpairs", false);
const Function& generalised_eigenvalues = define_hermitian<false>("generalised_eigenvalues", true);
const Function& generalised_eigenpairs = define_hermitian<true>("generalised_eigenpairs", true);

int64_t tridiagonal_order(const Plan& plan) {
  if (is_complex(plan.dtype())) throw TypeError("eigh_tridiagonal: d and e must be real");
  const int64_t order = plan.in(0).rows;
  if (plan.operand(0).axes == 0 || plan.operand(1).axes == 0 || plan.in(1).rows != std::max<int64_t>(order - 1, 0)) {
    runtime::reject("eigh_tridiagonal: d has the shape {} and e {}; e must be one shorter", plan.shape_of(0),
                    plan.shape_of(1));
  }
  return order;
}

void run_tridiagonal(Work& work) {
  const auto first = work.flags[first_flag].as<int64_t>(0);
  const auto tolerance = work.flags[0].as(0.0);
  const AnyMatrix& w = work.out[0];
  const AnyMatrix vectors = vectors_of(work);
  const AnyMatrix& e = work.in[1];
  const bool reread = work.in[0].data == w.data && tolerance > 0;
  const AnyMatrix d = reread ? copy_of(work.queue, work.context, work.in[0]) : work.in[0];
  if (takes_all(work)) {
    from_all_pairs(work, [&](const AnyMatrix& all, const AnyMatrix& z) {
      batchlas::erased::stedc(work.queue, d, e, z, {.jobz = job_of(z), .info = work.info, .out = all});
    });
  } else {
    batchlas::erased::stebz(work.queue, d, e, w, {.first = first, .info = work.info});
    if (vectors.given()) batchlas::erased::stein(work.queue, d, e, w, vectors, {.info = work.info});
  }
  if (tolerance > 0) batchlas::erased::stebz(work.queue, d, e, w, {.first = first, .tolerance = tolerance});
}

std::vector<Input> diagonals() { return {{.name = "d", .axes = Axes::Vector, .reusable = true}, {"e", Axes::Vector}}; }

/// Its first flag is the tolerance of the values, or 0.
template <bool Vectors>
const Function& define_tridiagonal(const char* name) {
  return define({.name = name,
                 .title = "eigh_tridiagonal",
                 .inputs = diagonals(),
                 .plan =
                     [](Plan& plan) {
                       if (plan.flag(0).as(0.0) > 0 && plan.in(0).ragged())
                         runtime::reject("eigh_tridiagonal: a ragged batch takes no tolerance");
                       plan_pairs<Vectors>(plan, tridiagonal_order(plan), "select_range");
                     },
                 .run = run_tridiagonal});
}

const Function& tridiagonal_eigenvalues = define_tridiagonal<false>("tridiagonal_eigenvalues");
const Function& tridiagonal_eigenpairs = define_tridiagonal<true>("tridiagonal_eigenpairs");

/// How many eigenvalues are at most the first flag, and how many at most the second.
[[maybe_unused]] const Function& count_tridiagonal_eigenvalues = define({
    .name = "count_tridiagonal_eigenvalues",
    .title = "eigh_tridiagonal",
    .inputs = diagonals(),
    .plan =
        [](Plan& plan) {
          tridiagonal_order(plan);
          plan.count("the lower count");
          plan.count("the upper count");
        },
    .run =
        [](Work& work) {
          for (std::size_t bound = 0; bound < 2; ++bound) {
            batchlas::erased::stebz(work.queue, work.in[0], work.in[1], work.scratch(work.in[0].dtype, 0),
                                    {.range = Range::Value,
                                     .low = -std::numeric_limits<double>::infinity(),
                                     .high = work.flags[bound].as<double>(),
                                     .counts = span_of(work.out[bound]),
                                     .info = work.info});
          }
        },
});

/// Forms the function in the kernel that finds the eigenpairs, and returns whether it could.
bool run_function_on_chip(Work& work) {
  const auto weight = work.flags[1].as<Weight>();
  const auto power = work.flags[2].as<double>();
  const AnyMatrix& a = work.in[0];
  if (!work.context.device().is_gpu() || a.empty() || weight == Weight::Pseudoinverse || !std::isfinite(power) ||
      select::precision_refusal(work.context, a.dtype) != nullptr || select::binds_any(work.context, {"syev", "gemm"}))
    return false;
  const ops::Syev call{.a = with_order_of(a, a),
                       .w = work.out[1],
                       .vectors = work.out[2],
                       .uplo = work.flags[0].as<Uplo>(),
                       .info = work.info.data()};
  const ops::MatrixFunction function{work.out[0], static_cast<ops::Weigh::Function>(weight), power};
  gpu::Stream probe = work.context.stream();
  probe.probe = true;
  for (const auto kernel : {ops::syev_thread, ops::syev_divide}) {
    if (kernel(probe, call, function) != nullptr) continue;
    work.context.step("hermitian function", [&] { kernel(work.context.stream(), call, function); });
    return true;
  }
  return false;
}

void run_function(Work& work) {
  if (run_function_on_chip(work)) return;
  const bool explains = work.care == Care::Causes;
  const AnyMatrix& a = work.in[0];
  const AnyMatrix w = work.out[1].given() ? work.out[1] : work.scratch(real_type(a.dtype), a.rows);
  const AnyMatrix vectors = work.out[2].given() ? work.out[2] : work.scratch(a.dtype, a.rows, a.rows);
  const AnyMatrix v = with_order_of(a, vectors);
  const auto uplo = work.flags[0].as<Uplo>();
  const Span<int32_t> solved = explains ? span_of(work.scratch(DType::I32, 1)) : Span<int32_t>();
  batchlas::erased::syev(work.queue, a, w, {.uplo = uplo, .info = solved, .out = vectors});
  // The eigenvalues of an item that has failed are NaN, so its weights fail too.
  const AnyMatrix weighted = passes::scratch_like(work.context, v);
  batchlas::erased::weigh(work.queue, v, w,
                          {.function = work.flags[1].as<Weight>(),
                           .power = work.flags[2].as<double>(),
                           .info = work.info,
                           .out = weighted,
                           .matrix = a,
                           .uplo = uplo});
  batchlas::erased::gemm(work.queue, weighted, v, work.out[0], {.transB = Transpose::ConjTrans});
  if (explains)
    passes::run_pass(work.context, BlameSpectrum{.a = a, .solved = solved.data(), .info = work.info.data()});
}

/// Flags: the `Uplo`, the `Weight` and its power.
const Function& function_of_spectrum = define({
    .name = "function_of_spectrum",
    .title = "hermitian_function",
    .inputs = {{.name = "a", .reusable = true}},
    .plan =
        [](Plan& plan) {
          const int64_t order = plan.order(0);
          plan.matrix("the result", order, order);
          Output& w = plan.vector("w", order, plan.real());
          w.kept = w.optional = true;
          Output& v = plan.matrix("V", order, order);
          v.kept = v.optional = true;
        },
    .run = run_function,
    .diagnoses = Care::Causes,
});

/// The Hermitian items that triangles stand for. Flags: perhaps the `Uplo`, and whether they are symmetric instead.
[[maybe_unused]] const Function& mirror_lower = define({
    .name = "mirror_lower",
    .title = "hermitian",
    .inputs = {{"a"}},
    .plan = [](Plan& plan) { plan.matrix("the result", plan.order(0), plan.order(0)); },
    .run =
        [](Work& work) {
          const MirrorLower pass{.from = work.in[0],
                                 .to = work.out[0],
                                 .upper = work.flags[0].as(Uplo::Lower) == Uplo::Upper,
                                 .symmetric = work.flags[1].as(false)};
          // Neighbouring threads write neighbouring entries.
          const MirrorLower turned{pass.from.transposed(), pass.to.transposed(), !pass.upper, pass.symmetric};
          passes::run_pass(work.context, pass.to.lies_by_rows() ? turned : pass);
        },
    .fails = false,
});

Flag bound(const std::optional<IndexRange>& range, int64_t IndexRange::* end) {
  return range ? Flag(*range.*end) : Flag();
}

}  // namespace

erased::Request erased::eigh(const AnyMatrix& a, bool vectors, const EighOptions& options) {
  const std::initializer_list<Flag> flags{options.uplo, bound(options.subset, &IndexRange::first),
                                          bound(options.subset, &IndexRange::last)};
  if (!options.b.given()) return request(vectors ? eigenpairs : eigenvalues, flags, {a}, options.info);
  return request(vectors ? generalised_eigenpairs : generalised_eigenvalues, flags, {a, options.b}, options.info,
                 options.shapes);
}

erased::Request erased::eigh_tridiagonal(const AnyMatrix& d, const AnyMatrix& e, bool vectors,
                                         const SpectrumOptions& options) {
  return request(
      vectors ? tridiagonal_eigenpairs : tridiagonal_eigenvalues,
      {options.tolerance, bound(options.subset, &IndexRange::first), bound(options.subset, &IndexRange::last)}, {d, e},
      options.info, options.shapes);
}

erased::Request erased::hermitian_function(const AnyMatrix& a, const FunctionOptions& options) {
  return request(function_of_spectrum, {options.uplo, options.function, options.power}, {a}, options.info);
}

}  // namespace batchlas::linalg
