// The Krylov solvers on items with patterns of their own, at the ends of the range, and on those that must fail.
#include <fmt/core.h>

#include <random>

#include "batchlas/csr.hh"
#include "batchlas/ops/bicgstab.hh"
#include "batchlas/ops/gmres.hh"
#include "batchlas/ops/iluk_factorize.hh"
#include "batchlas/settings.hh"
#include "batchlas/verify_sparse.hh"
#include "ops/fixture.hh"
#include "verify/elements.hh"

namespace batchlas::test {
namespace {

using Values = std::vector<Entry>;

/// Its rows list columns and values.
struct System {
  std::vector<std::vector<std::pair<int32_t, Entry>>> rows;
  Values b;
  Values guess{};

  System scaled(double of_a, double of_b) const {
    System copy = *this;
    for (auto& row : copy.rows) {
      for (auto& entry : row) entry.second *= of_a;
    }
    for (Entry& entry : copy.b) entry *= of_b;
    return copy;
  }
};

struct Solved {
  Values x;
  double residual;
  double ratio;
  int32_t iterations;
  int32_t info;
};

/// Hermitian and dominant, with unsorted and repeated columns, and a full row.
System tangled(int32_t n, uint32_t seed, double dominance = 3) {
  std::minstd_rand random(seed + 1);
  const auto uniform = [&] { return static_cast<double>(random() % 2001) / 1000 - 1; };
  System system{decltype(System::rows)(n), {}};
  std::vector<double> sums(n, 0.25);
  const auto link = [&](int32_t i, int32_t j, Entry value) {
    if (i == j) return;
    system.rows[i].emplace_back(j, value);
    system.rows[j].emplace_back(i, std::conj(value));
    for (const int32_t row : {i, j}) sums[row] += std::abs(value);
  };
  for (int32_t i = 0; i < n; ++i) {
    link(i, static_cast<int32_t>(random() % n), {uniform(), uniform()});
    if (seed % 2 == 0) link(i, n - 1, uniform() / n);
  }
  for (int32_t i = 0; i < n; ++i) {
    system.rows[i].insert(system.rows[i].begin(), {i, sums[i]});
    system.rows[i].emplace_back(i, sums[i] * (dominance - 1));
    system.b.emplace_back(uniform(), uniform());
  }
  return system;
}

/// Row i has one entry, and b is all ones.
System permuted(int32_t n, const std::function<std::pair<int32_t, Entry>(int32_t)>& entry) {
  System system{{}, Values(n, 1)};
  for (int32_t i = 0; i < n; ++i) system.rows.push_back({entry(i)});
  return system;
}

class Krylov : public OpTest {
 protected:
  bool is(const char* name) const { return op().name == name; }
  double roundoff() const { return verify::Tolerance::roundoff(dtype()); }
  int largest_exponent() const { return real_type(dtype()) == DType::F32 ? 100 : 960; }

  void on_each_route(int64_t n, Preconditioner preconditioner, const std::function<void()>& test) {
    for (const Route route :
         routes_for(problem(n, fmt::format("preconditioner={}", static_cast<char>(preconditioner))))) {
      const ScopedPin pin(op().name, route->spelling);
      SCOPED_TRACE(fmt::format("{} n={} {}", route->spelling, n, static_cast<char>(preconditioner)));
      test();
    }
  }

  /// The guesses are passed in x itself.
  std::vector<Solved> solve(const std::vector<System>& systems, KrylovOptions options) {
    const int64_t batch = std::ssize(systems);
    const int64_t n = std::ssize(systems[0].b);
    const auto host = compressed(systems);
    Values b;
    Values x;
    for (const System& system : systems) {
      b.insert(b.end(), system.b.begin(), system.b.end());
      x.insert(x.end(), system.guess.begin(), system.guess.end());
      x.resize(b.size());
    }
    const erased::CsrStorage a = erased::transfer(cpu_, host.view, queue());
    const erased::Storage sides = uploaded(b, n, dtype());
    const erased::Storage solutions = uploaded(x, n, dtype());
    const erased::Storage residuals = uploaded(Values(batch), 1, real_type(dtype()));
    const Buffer<int32_t> iterations(queue(), batch);
    const Buffer<int32_t> info(queue(), batch);
    const bool has_factors = options.preconditioner == Preconditioner::ILUK;
    const IluFactors factors = has_factors ? erased::iluk_factorize(queue(), a.view) : IluFactors();
    options.factors = static_cast<const AnyIlu&>(factors);
    options.guess = solutions.view;
    options.residuals = residuals.view;
    options.iterations = iterations;
    options.info = info;
    (is("cg") ? erased::cg : (is("gmres") ? erased::gmres : erased::bicgstab))(queue(), a.view, sides.view,
                                                                               solutions.view, options, {});
    const auto download = [&](const erased::Storage& from) { return erased::transfer(queue(), from.view, cpu_); };
    const erased::Storage found = download(solutions);
    const erased::Storage norms = download(residuals);
    const verify::Ratios ratios = verify::sparse_solution(host.view, download(sides).view, found.view, norms.view);
    std::vector<Solved> results;
    for (int64_t item = 0; item < batch; ++item) {
      results.push_back({{},
                         verify::load(norms.view, 0, 0, item).real(),
                         ratios[item],
                         iterations.to_host()[item],
                         info.to_host()[item]});
      for (int64_t i = 0; i < n; ++i) results.back().x.push_back(verify::load(found.view, i, 0, item));
    }
    return results;
  }

 private:
  /// Padding holds NaN.
  erased::CsrStorage compressed(const std::vector<System>& systems) {
    const int64_t n = std::ssize(systems[0].b);
    const int64_t capacity = 7 * n;
    Values values;
    std::vector<int32_t> offsets;
    std::vector<int32_t> columns;
    for (const System& system : systems) {
      const std::size_t start = values.size();
      offsets.push_back(0);
      for (const auto& row : system.rows) {
        for (const auto& [column, value] : row) {
          columns.push_back(column);
          values.push_back(value);
        }
        offsets.push_back(static_cast<int32_t>(values.size() - start));
      }
      values.resize(start + capacity, NAN);
      columns.resize(start + capacity);
    }
    const CsrView<Entry> wide(values.data(), offsets.data(), columns.data(), n, n, capacity, std::ssize(systems));
    return erased::convert(cpu_, wide.erased(), dtype());
  }

  erased::Storage uploaded(Values values, int64_t rows, DType type) {
    const auto wide = AnyMatrix::packed(values.data(), DType::C128, rows, 1, std::ssize(values) / rows);
    return erased::transfer(cpu_, erased::convert(cpu_, wide, type).view, queue());
  }

  Queue cpu_{Device("cpu")};
};

constexpr Preconditioner preconditioners[] = {Preconditioner::None, Preconditioner::Jacobi, Preconditioner::ILUK};

TEST_P(Krylov, SolvesItemsThatAreSharedOutOrDoNotFit) {
  for (const int32_t n : by_device<std::vector<int32_t>>({230}, {230, 4500}, {230, 1000, 9000, 300'000})) {
    if (n > 9000 && !(is("bicgstab") && dtype() == DType::F64)) continue;
    const std::vector<System> systems{tangled(n, n > 9000 ? 3 : 0), tangled(n, 1)};
    for (const Preconditioner preconditioner : preconditioners) {
      if (n > 9000 && preconditioner != Preconditioner::Jacobi) continue;
      on_each_route(n, preconditioner, [&] {
        const KrylovOptions options{.restart = is("gmres") ? 7 : 0, .preconditioner = preconditioner};
        const std::vector<Solved> found = solve({systems[0], systems[1], systems[0]}, options);
        for (const Solved& item : found)
          EXPECT_TRUE(item.info == 0 && item.ratio < 8) << item.info << " " << item.ratio;
        EXPECT_EQ(found[0].x, found[2].x);
      });
    }
  }
}

TEST_P(Krylov, ScalesExactly) {
  const System plain = tangled(9, 0);
  const double huge = std::ldexp(1, largest_exponent());
  for (const Preconditioner preconditioner : preconditioners) {
    on_each_route(9, preconditioner, [&] {
      const auto found = solve({plain, plain.scaled(huge, huge), plain.scaled(1 / huge, 1 / huge),
                                plain.scaled(1, huge), plain.scaled(1 / huge, huge), plain.scaled(huge, 1 / huge)},
                               {.preconditioner = preconditioner});
      EXPECT_EQ(found[0].info, 0);
      EXPECT_EQ(found[1].x, found[0].x);
      EXPECT_EQ(found[2].x, found[0].x);
      EXPECT_EQ(found[3].x[4], found[0].x[4] * huge);
      EXPECT_EQ(found[3].residual, found[0].residual * huge);
      EXPECT_TRUE(found[4].info == -2 && std::isnan(found[4].x[0].real()));
      EXPECT_EQ(found[5].info, 2) << "x underflows to 0";
    });
  }
}

TEST_P(Krylov, StopsAtItsToleranceOrItsLimit) {
  const System system = tangled(30, 1, 1.2);
  on_each_route(30, Preconditioner::None, [&] {
    const Solved loose = solve({system}, {.rtol = 1e-3})[0];
    const Solved short_of_it = solve({system}, {.rtol = 1e-3, .max_iterations = loose.iterations - 1})[0];
    double square = 0;
    for (const Entry entry : system.b) square += is_complex(dtype()) ? std::norm(entry) : std::norm(entry.real());
    EXPECT_TRUE(loose.info == 0 && loose.residual <= 1e-3 * std::sqrt(square));
    EXPECT_TRUE(short_of_it.info == 1 && short_of_it.residual > 1e-3 * std::sqrt(square));
    EXPECT_EQ(short_of_it.iterations, loose.iterations - 1);
    EXPECT_EQ(solve({system.scaled(1, 1024)}, {.atol = 1.024 * std::sqrt(square)})[0].iterations, loose.iterations);
    const Solved too_tight = solve({system}, {.rtol = roundoff() / 1000})[0];
    EXPECT_TRUE(too_tight.info == 2 && too_tight.ratio < 2 && too_tight.iterations < 150) << too_tight.iterations;
  });
}

TEST_P(Krylov, GainsByAGoodGuessAndSurvivesAWildOne) {
  on_each_route(12, Preconditioner::Jacobi, [&] {
    std::vector<System> systems(4, tangled(12, 0));
    systems[0].guess = solve({systems[0]}, {})[0].x;
    systems[1].guess = Values(12, 1e5);
    systems[2].guess = Values(12, std::ldexp(1, largest_exponent() + 27));
    systems[3] = {systems[1].rows, Values(12), Values(12, 1)};
    const auto found = solve(systems, {.preconditioner = Preconditioner::Jacobi});
    EXPECT_TRUE(found[0].iterations == 0 && found[0].x == systems[0].guess);
    for (const Solved& item : found) EXPECT_TRUE(item.info == 0 && item.ratio < 8) << item.info << " " << item.ratio;
    EXPECT_EQ(found[3].x, Values(12));
  });
}

TEST_P(Krylov, ReportsEachFailure) {
  constexpr int32_t n = 60;
  std::vector<System> systems(4, tangled(n, 0));
  systems[1].rows.back()[n - 2].second = NAN;
  systems[2].guess = Values(n, INFINITY);
  systems[3].rows[5].clear();
  systems.push_back(permuted(n, [](int32_t i) { return std::pair{i, 0}; }));
  systems.push_back(permuted(n, [](int32_t i) { return std::pair{i, i % 3 == 0 ? 1 : -1}; }));
  systems.push_back(permuted(n, [](int32_t i) { return std::pair{i ^ 1, i % 2 == 0 ? 1 : -1}; }));
  systems.push_back(permuted(n, [](int32_t i) { return std::pair{(i + 1) % n, 1}; }));
  std::fill(systems.back().b.begin() + 1, systems.back().b.end(), 0);
  const std::vector<int32_t> of_last_four =
      is("cg") ? std::vector{4, 4, 4, 4} : (is("gmres") ? std::vector{3, 0, 0, 2} : std::vector{3, 0, 3, 3});
  on_each_route(n, Preconditioner::None, [&] {
    const auto found = solve(systems, {.max_iterations = 60});
    EXPECT_EQ(found[0].x, solve({systems[0]}, {})[0].x);
    for (const Solved& item : {found[1], found[2]})
      EXPECT_TRUE(item.info == -1 && std::isnan(item.x[7].real()) && std::isnan(item.residual));
    EXPECT_TRUE(found[3].info > 0 && found[3].residual >= 0.99 * std::abs(systems[3].b[5].real())) << "an empty row";
    for (std::size_t index = 0; index < 4; ++index) {
      EXPECT_EQ(found[4 + index].info, of_last_four[index]) << index;
      EXPECT_LE(found[4 + index].residual, 1.001 * std::sqrt(n));
    }
  });
}

TEST_P(Krylov, RejectsBadOptions) {
  const auto with = [&](const KrylovOptions& options) { solve({tangled(3, 0)}, options); };
  for (const KrylovOptions& options :
       {KrylovOptions{.rtol = -1}, {.atol = NAN}, {.max_iterations = -1}, {.restart = is("gmres") ? -1 : 5}})
    EXPECT_THROW(with(options), std::invalid_argument);
}

/// These emulated devices have so little shared memory that small items need crews and scratch.
std::vector<Target> krylov_targets() {
  std::vector<TestDevice> devices = device_kinds();
  std::erase_if(devices, [](const TestDevice& device) { return device.name == "emulator"; });
  devices = with_profile(devices, "crews", "multiprocessors=4,shared=6144,threads=128,order=shuffled");
  devices = with_profile(devices, "wide_crews", "multiprocessors=2,shared=6144,width=64,order=reverse");
  return targets(devices, [](const Target& target) {
    const std::string& name = target.op->name;
    const bool is_dealt = (static_cast<int>(target.dtype) + name[0] + 2 * target.rank) % 4 == 0;
    return (name == "cg" || name == "bicgstab" || name == "gmres") && (is_dealt || !target.device.stands_in());
  });
}

INSTANTIATE_TEST_SUITE_P(, Krylov, testing::ValuesIn(krylov_targets()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
