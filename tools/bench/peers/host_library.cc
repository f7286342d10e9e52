#include "bench/peers/host_library.hh"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "bench/peers/conjugate_pairs.hh"
#include "simd/cpu.hh"

namespace batchlas::tools {
namespace {

using cases::Operands;
using cases::Problem;

/// Fortran takes the length of each character argument after the others.
constexpr std::size_t letter = 1;

int64_t busy_threads(const Problem& problem) { return std::min<int64_t>(simd::thread_count(), problem.batch); }

Share gemm(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("?gemm_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand c(operands["C"]);
  const HostScalar alpha(problem, "alpha");
  const HostScalar beta(problem, "beta");
  const char trans_a = problem.flag<char>("transA");
  const char trans_b = problem.flag<char>("transB");
  const int k = static_cast<int>(problem.size("k"));
  return for_each_item([=](int, int64_t item) {
    routine.call(&trans_a, &trans_b, &c.rows, &c.cols, &k, &alpha, a.item(item), &a.ld, b.item(item), &b.ld, &beta,
                 c.item(item), &c.ld, letter, letter);
  });
}

Share gemv(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("?gemv_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand x(operands["x"]);
  const HostOperand y(operands["y"]);
  const HostScalar alpha(problem, "alpha");
  const HostScalar beta(problem, "beta");
  const char trans = problem.flag<char>("transA");
  const int inc = 1;
  return for_each_item([=](int, int64_t item) {
    routine.call(&trans, &a.rows, &a.cols, &alpha, a.item(item), &a.ld, x.item(item), &inc, &beta, y.item(item), &inc,
                 letter);
  });
}

Share trsm(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("?trsm_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostScalar alpha(problem, "alpha");
  const std::array flags{problem.flag<char>("side"), problem.flag<char>("uplo"), problem.flag<char>("trans"),
                         problem.flag<char>("diag")};
  return for_each_item([=](int, int64_t item) {
    routine.call(&flags[0], &flags[1], &flags[2], &flags[3], &b.rows, &b.cols, &alpha, a.item(item), &a.ld,
                 b.item(item), &b.ld, letter, letter, letter, letter);
  });
}

/// potrf, and potrs if there is a B.
Share cholesky(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine factor = library.get("?potrf_", problem.dtype);
  const Routine solve = operands["B"].given() ? library.get("?potrs_", problem.dtype) : Routine();
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand info(operands["info"]);
  const char uplo = problem.flag<char>("uplo");
  return for_each_item([=](int, int64_t item) {
    factor.call(&uplo, &a.rows, a.item(item), &a.ld, info.item(item), letter);
    int status = 0;
    if (b.cols > 0) solve.call(&uplo, &a.rows, &b.cols, a.item(item), &a.ld, b.item(item), &b.ld, &status, letter);
  });
}

/// getrf, and getrs if there is a B.
Share lu(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine factor = library.get("?getrf_", problem.dtype);
  const Routine solve = library.get("?getrs_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand pivots(operands["pivots"]);
  const HostOperand info(operands["info"]);
  const char trans = problem.has("trans") ? problem.flag<char>("trans") : 'N';
  return for_each_item([=](int, int64_t item) {
    factor.call(&a.rows, &a.cols, a.item(item), &a.ld, pivots.item(item), info.item(item));
    if (b.cols == 0) return;
    int status = 0;
    solve.call(&trans, &a.rows, &b.cols, a.item(item), &a.ld, pivots.item(item), b.item(item), &b.ld, &status, letter);
  });
}

/// Any of the six band routines.
Share banded(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const std::string family = problem.op().name.substr(0, 2);
  const Routine factor = library.get("?" + family + "trf_", problem.dtype);
  const Routine solve = library.get("?" + family + "trs_", problem.dtype);
  const HostOperand ab(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand pivots(operands["ipiv"]);
  const HostOperand info(operands["info"]);
  const bool definite = problem.has("kd");
  const char flag = definite ? problem.flag<char>("uplo") : (b.cols > 0 ? problem.flag<char>("trans") : 'N');
  const auto kl = static_cast<int>(problem.size(definite ? "kd" : "kl"));
  const auto ku = static_cast<int>(problem.size(definite ? "kd" : "ku"));
  return for_each_item([=](int, int64_t item) {
    const int* const n = &ab.cols;
    int status = 0;
    if (definite) {
      if (info.rows > 0) factor.call(&flag, n, &kl, ab.item(item), &ab.ld, info.item(item), letter);
      if (b.cols > 0) solve.call(&flag, n, &kl, &b.cols, ab.item(item), &ab.ld, b.item(item), &b.ld, &status, letter);
      return;
    }
    if (info.rows > 0) factor.call(n, n, &kl, &ku, ab.item(item), &ab.ld, pivots.item(item), info.item(item));
    if (b.cols > 0)
      solve.call(&flag, n, &kl, &ku, &b.cols, ab.item(item), &ab.ld, pivots.item(item), b.item(item), &b.ld, &status,
                 letter);
  });
}

Share qr(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("?geqrf_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand tau(operands["tau"]);
  const int length = 64 * a.cols + 4096;
  const auto work = std::make_shared<std::vector<std::complex<double>>>(length * busy_threads(problem));
  return for_each_item([=](int thread, int64_t item) {
    int status = 0;
    routine.call(&a.rows, &a.cols, a.item(item), &a.ld, tau.item(item), work->data() + int64_t{length} * thread,
                 &length, &status);
  });
}

/// hetrf, and hetrs if there is a B.
Share indefinite(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const std::string kind = is_complex(problem.dtype) ? "?" + problem.op().name.substr(0, 2) : "?sy";
  const std::string ending = problem.enabled("bounded") ? "_rook_" : "_";
  const Routine factor = library.get(kind + "trf" + ending, problem.dtype);
  const Routine solve = library.get(kind + "trs" + ending, problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand pivots(operands["pivots"]);
  const HostOperand info(operands["info"]);
  const char uplo = problem.flag<char>("uplo");
  const int length = 64 * a.cols;
  const auto work = std::make_shared<std::vector<std::complex<double>>>(length * busy_threads(problem));
  return for_each_item([=, factorises = operands["info"].given()](int thread, int64_t item) {
    if (factorises) {
      factor.call(&uplo, &a.rows, a.item(item), &a.ld, pivots.item(item), work->data() + int64_t{length} * thread,
                  &length, info.item(item), letter);
    }
    if (b.cols == 0) return;
    int status = 0;
    solve.call(&uplo, &a.rows, &b.cols, a.item(item), &a.ld, pivots.item(item), b.item(item), &b.ld, &status, letter);
  });
}

Share pivoted_qr(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("?geqp3_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand tau(operands["tau"]);
  const HostOperand permutation(operands["permutation"]);
  const int length = 66 * a.cols + 4096;
  const auto scratch = std::make_shared<std::vector<std::complex<double>>>(2 * busy_threads(problem) * length);
  return for_each_item([=, complex = is_complex(problem.dtype)](int thread, int64_t item) {
    auto* const work = scratch->data() + int64_t{2} * length * thread;
    int status = 0;
    const auto call = [&](auto... reals) {
      routine.call(&a.rows, &a.cols, a.item(item), &a.ld, std::memset(permutation.item(item), 0, sizeof(int) * a.cols),
                   tau.item(item), work, &length, reals..., &status);
    };
    complex ? call(work + length) : call();
  });
}

Share pivoted_cholesky(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("?pstrf_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand permutation(operands["permutation"]);
  const HostOperand ranks(operands["ranks"]);
  const HostOperand info(operands["info"]);
  const char uplo = problem.flag<char>("uplo");
  const auto work = std::make_shared<std::vector<std::complex<double>>>(a.rows * busy_threads(problem));
  return for_each_item([=, single = real_type(problem.dtype) == DType::F32](int thread, int64_t item) {
    const auto call = [&](auto tolerance) {
      routine.call(&uplo, &a.rows, a.item(item), &a.ld, permutation.item(item), ranks.item(item), &tolerance,
                   work->data() + int64_t{a.rows} * thread, info.item(item), letter);
    };
    single ? call(-1.0F) : call(-1.0);
  });
}

/// By the QR algorithm, or by divide and conquer.
template <bool Divide>
Share eigen(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const bool complex = is_complex(problem.dtype);
  const Routine routine = library.get(std::string(complex ? "?heev" : "?syev") + (Divide ? "d_" : "_"), problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand w(operands["w"]);
  const HostOperand info(operands["info"]);
  const char jobz = problem.flag<char>("jobz");
  const char uplo = problem.flag<char>("uplo");
  // Elements in each of the work arrays and in a copy of A: more than either routine can use.
  const int length = a.stride + 2 * a.rows * a.rows + 128 * a.rows + 64;
  const auto scratch = std::make_shared<std::vector<std::complex<double>>>(int64_t{4} * length * busy_threads(problem));
  return for_each_item([=](int thread, int64_t item) {
    auto* work = scratch->data() + int64_t{4} * length * thread;
    auto* reals = work + length;
    auto* integers = reals + length;
    // Without vectors the op leaves A alone, and LAPACK does not.
    void* matrix = jobz == 'V' ? a.item(item) : std::memcpy(integers + length, a.item(item), a.item_bytes);
    const auto call = [&](auto... arrays) {
      routine.call(&jobz, &uplo, &a.rows, matrix, &a.ld, w.item(item), work, &length, arrays..., info.item(item),
                   letter, letter);
    };
    if (Divide) return complex ? call(reals, &length, integers, &length) : call(integers, &length);
    return complex ? call(reals) : call();
  });
}

/// The same two for singular values. LAPACK spoils A, and the op does not.
template <bool Divide>
Share singular(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const bool complex = is_complex(problem.dtype);
  const Routine routine = library.get(Divide ? "?gesdd_" : "?gesvd_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand s(operands["s"]);
  const HostOperand u(operands["U"]);
  const HostOperand vh(operands["Vh"]);
  const HostOperand info(operands["info"]);
  const char job = problem.flag<Job>("jobu") == Job::Thin ? 'S' : problem.flag<char>("jobu");
  const int u_ld = std::max(u.ld, 1);
  const int vh_ld = std::max(vh.ld, 1);
  const int length = 8 * a.stride + 128 * (a.rows + a.cols);
  const auto scratch = std::make_shared<std::vector<std::complex<double>>>(int64_t{4} * length * busy_threads(problem));
  return for_each_item([=](int thread, int64_t item) {
    auto* work = scratch->data() + int64_t{4} * length * thread;
    auto* reals = work + length;
    auto* integers = reals + length;
    void* matrix = std::memcpy(integers + length, a.item(item), a.item_bytes);
    const auto call = [&](auto... arrays) {
      if (Divide) {
        return routine.call(&job, &a.rows, &a.cols, matrix, &a.ld, s.item(item), u.item(item), &u_ld, vh.item(item),
                            &vh_ld, work, &length, arrays..., integers, info.item(item), letter);
      }
      routine.call(&job, &job, &a.rows, &a.cols, matrix, &a.ld, s.item(item), u.item(item), &u_ld, vh.item(item),
                   &vh_ld, work, &length, arrays..., info.item(item), letter, letter);
    };
    return complex ? call(reals) : call();
  });
}

/// Values and right vectors. LAPACK spoils A, and gives a real item's results in parts.
template <class T>
Share general_eigen(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  using Complex = std::complex<Real<T>>;
  const Routine routine = library.get("?geev_", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand w(operands["w"]);
  const HostOperand v(operands["VR"]);
  const HostOperand info(operands["info"]);
  const char job = problem.flag<char>("jobvr");
  const int length = 130 * a.rows + 4200;
  const int64_t each = 2 * (int64_t{a.stride} + a.rows) + length;
  const auto scratch = std::make_shared<std::vector<T>>(each * busy_threads(problem));
  return for_each_item([=](int thread, int64_t item) {
    const int n = a.rows;
    T* const matrix = scratch->data() + each * thread;
    T* const packed = matrix + a.stride;
    T* const parts = packed + a.stride;
    T* const work = parts + 2 * int64_t{n};
    std::memcpy(matrix, a.item(item), a.item_bytes);
    if constexpr (is_complex(dtype_of<T>)) {
      routine.call("N", &job, &n, matrix, &a.ld, w.item(item), packed, &n, v.item(item), job == 'V' ? &v.ld : &n, work,
                   &length, parts, info.item(item), letter, letter);
    } else {
      routine.call("N", &job, &n, matrix, &a.ld, parts, parts + n, packed, &n, packed, &n, work, &length,
                   info.item(item), letter, letter);
      auto* const values = static_cast<Complex*>(w.item(item));
      for (int k = 0; k < n; ++k) values[k] = {parts[k], parts[n + k]};
      if (job == 'V') unpack_pairs(n, values, packed, static_cast<Complex*>(v.item(item)), v.ld);
    }
  });
}

}  // namespace

HostLibrary::HostLibrary(std::initializer_list<const char*> files, std::vector<std::string> prefixes)
    : prefixes_(std::move(prefixes)) {
  for (const char* file : files) {
    if (handle_ == nullptr) handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  }
}

Routine HostLibrary::find(const std::string& name) const {
  return Routine(installed() ? dlsym(handle_, name.c_str()) : nullptr);
}

Routine HostLibrary::get(std::string pattern, DType dtype) const {
  std::ranges::replace(pattern, '?', "sdcz"[static_cast<int>(dtype) - static_cast<int>(DType::F32)]);
  Routine routine = find(pattern);
  for (const std::string& prefix : prefixes_) {
    if (!routine) routine = find(prefix + pattern.substr(0, pattern.size() - 1));
  }
  if (!routine) throw std::runtime_error("the library has no " + pattern);
  return routine;
}

HostOperand::HostOperand(const AnyMatrix& matrix)
    : data(static_cast<std::byte*>(matrix.data)),
      item_bytes(matrix.stride * size_of(matrix.dtype)),
      rows(static_cast<int>(matrix.rows)),
      cols(static_cast<int>(matrix.cols)),
      ld(static_cast<int>(matrix.ld)),
      stride(static_cast<int>(matrix.stride)) {}

HostScalar::HostScalar(const Problem& problem, const char* name) {
  visit(problem.dtype, [&]<class T>(T) {
    const auto value = static_cast<std::complex<Real<T>>>(problem.number(name));
    std::memcpy(bytes.data(), &value, sizeof(T));
  });
}

std::vector<Loop> loops_for(const Problem& problem) {
  const std::string& op = problem.op().name;
  if (op == "gemm") return {{"gemm", gemm}};
  if (op == "gemv") return {{"gemv", gemv}};
  if (op == "trsm") return {{"trsm", trsm}};
  if (op == "potrf") return {{"potrf", cholesky}};
  if (op == "posv") return {{"potrf + potrs", cholesky}};
  if (op == "getrf") return {{"getrf", lu}};
  if (op == "gesv") return {{"getrf + getrs", lu}};
  for (const char* name : {"gbtrf", "gbtrs", "gbsv", "pbtrf", "pbtrs", "pbsv"}) {
    if (op == name && !problem.enabled("out")) return {{name, banded}};
  }
  if (op == "geqrf") return {{"geqrf", qr}};
  if (op == "geev" && problem.flag<char>("jobvl") == 'N' && problem.flag<char>("balance") == 'B')
    return {{"geev", visit(problem.dtype, []<class T>(T) -> LoopMaker { return general_eigen<T>; })}};
  if (op == "geqp3") return {{"geqp3", pivoted_qr}};
  if (op == "pstrf" && problem.size("rank") >= problem.n && !problem.enabled("permute"))
    return {{"pstrf", pivoted_cholesky}};
  if (problem.has("bounded") && !cases::Operands(problem)["positive"].given()) return {{op.c_str(), indefinite}};
  // On large items the QR algorithm takes many times as long as divide and conquer.
  const bool large = (problem.has("m") ? std::min(problem.size("m"), problem.n) : problem.n) > 256;
  if (op == "syev" && large) return {{"syevd", eigen<true>}};
  if (op == "syev") return {{"syev", eigen<false>}, {"syevd", eigen<true>}};
  if (op != "gesvd" || problem.flag<Job>("jobu") != problem.flag<Job>("jobvh")) return {};
  if (large) return {{"gesdd", singular<true>}};
  return {{"gesvd", singular<false>}, {"gesdd", singular<true>}};
}

Peer threaded_peer(std::string name, const HostLibrary& library, LoopMaker make) {
  return {std::move(name),
          [&library, make](const Queue&, const Problem& problem, const Operands& operands) -> Peer::Run {
            return [batch = problem.batch, share = make(library, problem, operands)] { on_each_thread(batch, share); };
          }};
}

}  // namespace batchlas::tools
