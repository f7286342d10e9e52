#include "spectra.hh"

#include <algorithm>
#include <array>
#include <batchlas/verify.hh>
#include <chrono>
#include <cinttypes>

#include "lapack_loop.hh"

namespace huckel {
namespace {

using namespace batchlas;

/// The median of three runs of `work`, after one that warms up; or that one, if it takes seconds. `prepare` comes
/// before each, untimed.
double median_seconds(const std::function<void()>& work, const std::function<void()>& prepare = [] {}) {
  std::array<double, 4> seconds{};
  for (double& run : seconds) {
    prepare();
    const auto start = std::chrono::steady_clock::now();
    work();
    run = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (seconds[0] > 5) return run;
  }
  std::sort(seconds.begin() + 1, seconds.end());
  return seconds[2];
}

/// At most `limit` items, spread evenly over the batch.
AnyMatrix sample(AnyMatrix all, int64_t limit) {
  const int64_t step = (all.batch + limit - 1) / limit;
  all.batch = (all.batch + step - 1) / step;
  all.stride *= step;
  return all;
}

int decimals(double rate) { return rate < 10 ? 3 : 0; }

void require_success(const Buffer<int32_t>& info) {
  if (info.to_host() != std::vector<int32_t>(info.size())) throw std::runtime_error("syev failed on a molecule");
}

/// Times the LAPACK loop on the first matrices, and compares its levels with `levels`.
template <class T>
void compare_with_lapack(const Matrix<T>& matrices, const Vector<T>& levels, double rate, std::FILE* report) {
  Queue host = matrices.queue();
  const int threads = host.device().compute_units();
  const int64_t count = std::min<int64_t>(matrices.batch(), 256 * threads);
  const Matrix<T> a(host, matrices.rows(), matrices.cols(), count);
  const Vector<T> w(host, matrices.rows(), count);
  const double lapack_rate =
      static_cast<double>(count) /
      median_seconds([&] { lapack_loop(a, w, threads); }, [&] { copy(host, matrices.items(0, count), a); });
  double difference = 0;
  for (int64_t k = 0; k < count * w.size(); ++k) {
    difference = std::max<double>(difference, std::abs(w.data()[k] - levels.data()[k]));
  }
  std::fprintf(report, "  LAPACK loop     %.*f matrices per second (syevd on %" PRId64 ", %d threads)\n",
               decimals(lapack_rate), lapack_rate, count, threads);
  std::fprintf(report, "  speed-up        %.2fx, with levels within %.1e of LAPACK's\n", rate / lapack_rate,
               difference);
}

}  // namespace

template <class T>
Vector<T> solve_and_report(Queue& queue, const Matrix<T>& matrices, std::FILE* report) {
  const int64_t n = matrices.rows();
  const int64_t batch = matrices.batch();
  const Matrix<T> a = matrices.to(queue);
  const Matrix<T> orbitals(queue, n, n, batch);
  const Vector<T> w(queue, n, batch);
  const Buffer<int32_t> info(queue, batch);
  const SyevOptions options{.info = info, .out = orbitals};

  const Route route = route_of([&] { syev_buffer_size(queue, a, w, options); });
  const double rate = static_cast<double>(batch) / median_seconds([&] { syev(queue, a, w, options).wait(); });
  Vector<T> levels = w.to(matrices.queue());

  // The check is slower than the solver, so it takes only some orbitals of large molecules.
  constexpr int64_t checked = 512;
  const int64_t checked_orbitals = n > 128 ? 16 : 0;
  const auto ratios = verify::eigenpairs(sample(matrices, checked), sample(levels, checked),
                                         sample(orbitals.to(matrices.queue()), checked), Uplo::Lower, checked_orbitals);
  std::fprintf(report, "Levels and orbitals of %" PRId64 " molecules of %" PRId64 " atoms, in %s\n", batch, n,
               std::is_same_v<T, float> ? "float" : "double");
  std::fprintf(report, "  route           %s %s (%s)\n", route.op.c_str(), route.spelling.c_str(),
               route.table.empty() ? "no tuned table" : route.table.c_str());
  std::fprintf(report, "  worst residual  %.2f n ε ‖H‖, over %zu molecules (LAPACK's tests allow %.0f)\n",
               verify::worst(ratios), ratios.size(), verify::Tolerance::ratio);
  if (!verify::passes(ratios)) throw std::runtime_error("the residual is too large");
  require_success(info);
  std::fprintf(report, "  BatchLAS        %.*f matrices per second (already on the device)\n", decimals(rate), rate);
  compare_with_lapack(matrices, levels, rate, report);
  return levels;
}

Vector<double> solve(Queue& queue, const Matrix<double>& matrices) {
  const Vector<double> w(queue, matrices.rows(), matrices.batch());
  const Buffer<int32_t> info(queue, matrices.batch());
  const Matrix<double> a = matrices.to(queue);
  syev(queue, a, w, {.jobz = Job::None, .info = info});
  require_success(info);
  return w.to(matrices.queue());
}

template Vector<float> solve_and_report(Queue&, const Matrix<float>&, std::FILE*);
template Vector<double> solve_and_report(Queue&, const Matrix<double>&, std::FILE*);

}  // namespace huckel
