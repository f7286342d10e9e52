#include "cases/spectra.hh"

#include <algorithm>

#include "batchlas/ops/gesvd.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  const int64_t n = problem.n;
  const int64_t k = std::min(m, n);
  std::vector<Operand> list{{"A", problem.dtype, m, n, Part::All, Part::None, Structure::AnyRank},
                            result_operand("s", real_type(problem.dtype), k),
                            info_operand()};
  if (const auto job = problem.flag<Job>("jobu"); job != Job::None)
    list.push_back(result_operand("U", problem.dtype, m, job == Job::All ? m : k));
  if (const auto job = problem.flag<Job>("jobvh"); job != Job::None)
    list.push_back(result_operand("Vh", problem.dtype, job == Job::All ? n : k, n));
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::gesvd, erased::gesvd_buffer_size, given["A"], given["s"], given["U"], given["Vh"],
      GesvdOptions{
          .jobu = problem.flag<Job>("jobu"), .jobvh = problem.flag<Job>("jobvh"), .info = given.integers("info")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::svd(before["A"], after["s"], after["U"], after["Vh"], sample_of(problem));
}

const char* broken_promise(const Problem& /*problem*/, const Operands& after, int64_t item) {
  const AnyMatrix v = after["Vh"].transposed();
  const int64_t paired = after["U"].given() ? std::min(after["s"].rows, v.cols) : 0;
  const char* const left = misaligned_columns(after["U"], item);
  return left != nullptr ? left : misaligned_columns(v.block(0, paired, v.rows, v.cols - paired), item);
}

/// Golub and Reinsch's count, with thin vectors.
double flops(const Problem& problem) {
  const double tall = static_cast<double>(std::max(problem.size("m"), problem.n));
  const double k = static_cast<double>(std::min(problem.size("m"), problem.n));
  const bool vectors = problem.flag<Job>("jobu") != Job::None || problem.flag<Job>("jobvh") != Job::None;
  return k * k * (vectors ? 14 * tall + 8 * k : 4 * tall - 4 * k / 3);
}

Case define() {
  const std::vector<std::string> jobs{"", "jobu=N jobvh=N"};
  const std::vector<std::string> tall{"m=2n", "m=8n", "m=4n jobu=N jobvh=N"};
  return {.name = "gesvd",
          .parameters = {size("m", "n"), flag("jobu", "TAN"), flag("jobvh", "TAN"), toggle("ragged"),
                         flag("spectrum", "RCGL")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = flops,
          .variants = {"", "jobu=N jobvh=N", "m=7 jobu=A jobvh=A", "m=2 jobvh=N", "ragged=1", "m=3 jobu=N",
                       "m=19 jobu=N jobvh=A", "m=40 jobu=A", "m=2n jobvh=N", "ragged=1 m=11 jobu=A jobvh=A",
                       "ragged=1 m=3n jobu=N", "ragged=1 jobu=N jobvh=N"},
          .quick = TuningGrid{{3, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256}, jobs, {128}}.with(tall, {4, 16, 64}),
          .full = full_tiered_grid(jobs).with(tall, {2, 4, 8, 16, 32, 64, 128}),
          .broken_promise = broken_promise,
          .any_order = true,
          .level = 3};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
