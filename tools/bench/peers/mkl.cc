// MKL's loops, batch routines and compact routines. It runs sequentially on each of the library's threads.
#include <algorithm>
#include <memory>

#include "batchlas/buffer.hh"
#include "bench/peers/host_library.hh"
#include "runtime/text.hh"
#include "simd/cpu.hh"

namespace batchlas::tools {
namespace {

using cases::Operands;
using cases::Problem;

/// The values of the enumerations in mkl_types.h and mkl_service.h.
enum : uint8_t {
  Lp64 = 0,
  Sequential = 1,
  ColumnMajor = 102,
  NoTrans = 111,
  Trans = 112,
  ConjTrans = 113,
  Upper = 121,
  Lower = 122,
  NonUnit = 131,
  Left = 141,
};

const HostLibrary& mkl() {
  static const HostLibrary library = [] {
    const HostLibrary loaded({"libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so"});
    if (const Routine set = loaded.find("MKL_Set_Interface_Layer")) set.call<int>(int{Lp64});
    if (const Routine set = loaded.find("MKL_Set_Threading_Layer")) set.call<int>(int{Sequential});
    return loaded;
  }();
  return library;
}

Share gemm_batch(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("?gemm_batch_strided", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand c(operands["C"]);
  const HostScalar alpha(problem, "alpha");
  const HostScalar beta(problem, "beta");
  const char trans_a = problem.flag<char>("transA");
  const char trans_b = problem.flag<char>("transB");
  const int k = static_cast<int>(problem.size("k"));
  return [=](int, int64_t first, int64_t items) {
    const int count = static_cast<int>(items);
    routine.call(&trans_a, &trans_b, &c.rows, &c.cols, &k, &alpha, a.item(first), &a.ld, &a.stride, b.item(first),
                 &b.ld, &b.stride, &beta, c.item(first), &c.ld, &c.stride, &count);
  };
}

/// Items in about 256 kB, so that the factors are still in the cache for the solve.
Share lu_batch(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine factor = library.get("?getrf_batch_strided", problem.dtype);
  const Routine solve = library.get("?getrs_batch_strided", problem.dtype);
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand pivots(operands["pivots"]);
  const HostOperand info(operands["info"]);
  const char trans = problem.has("trans") ? problem.flag<char>("trans") : 'N';
  const int64_t group = (1 << 14) / a.item_bytes * 16 + 16;
  return [=](int, int64_t first, int64_t items) {
    for (int64_t item = first; item < first + items; item += group) {
      const int count = static_cast<int>(std::min(group, first + items - item));
      factor.call(&a.rows, &a.cols, a.item(item), &a.ld, &a.stride, pivots.item(item), &pivots.stride, &count,
                  info.item(item));
      if (b.cols == 0) continue;
      solve.call(&trans, &a.rows, &b.cols, a.item(item), &a.ld, &a.stride, pivots.item(item), &pivots.stride,
                 b.item(item), &b.ld, &b.stride, &count, info.item(item));
    }
  };
}

/// An operand that each thread brings into MKL's interleaved format a group of items at a time.
class Compact {
 public:
  Compact(const Problem& problem, const AnyMatrix& matrix)
      : format(mkl().get("mkl_get_format_compact", problem.dtype).call<int>()),
        group((1 << 10) / (problem.n * problem.n * size_of(problem.dtype)) * 16 + 16),
        plain(matrix),
        pack_(mkl().get("mkl_?gepack_compact", problem.dtype)),
        unpack_(mkl().get("mkl_?geunpack_compact", problem.dtype)),
        group_bytes_(group * plain.item_bytes),
        memory_(Queue(Device("cpu")), group_bytes_ * simd::thread_count()),
        pointers_(matrix.batch) {
    for (int64_t item = 0; item < matrix.batch; ++item) pointers_[item] = plain.item(item);
  }

  void* packed(int thread) const { return static_cast<std::byte*>(memory_.data()) + thread * group_bytes_; }
  void pack(int thread, int64_t first, int count) const { move(pack_, thread, first, count); }
  void unpack(int thread, int64_t first, int count) const { move(unpack_, thread, first, count); }

  int format;
  int64_t group;  ///< Whole packs, in about 16 kB.
  HostOperand plain;

 private:
  void move(const Routine& routine, int thread, int64_t first, int count) const {
    routine.call(int{ColumnMajor}, plain.rows, plain.cols, &pointers_[first], plain.ld, packed(thread), plain.rows,
                 format, count);
  }

  Routine pack_;
  Routine unpack_;
  int64_t group_bytes_;
  Allocation memory_;
  std::vector<void*> pointers_;
};

Share in_groups(int64_t group, const auto& work) {
  return [=](int thread, int64_t first, int64_t items) {
    for (int64_t item = first; item < first + items; item += group) {
      work(thread, item, static_cast<int>(std::min(group, first + items - item)));
    }
  };
}

/// The compact routines take a real scalar by value, and a complex one by its address.
template <class T>
auto passed(const T& scalar) {
  if constexpr (std::is_floating_point_v<T>) {
    return scalar;
  } else {
    return &scalar;
  }
}

template <class T>
Share gemm_compact(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("mkl_?gemm_compact", problem.dtype);
  const auto a = std::make_shared<Compact>(problem, operands["A"]);
  const auto b = std::make_shared<Compact>(problem, operands["B"]);
  const auto c = std::make_shared<Compact>(problem, operands["C"]);
  const int trans_a = problem.flag<char>("transA") == 'N' ? NoTrans : Trans;
  const int trans_b = problem.flag<char>("transB") == 'N' ? NoTrans : Trans;
  const T alpha = HostScalar(problem, "alpha").as<T>();
  const T beta = HostScalar(problem, "beta").as<T>();
  const int k = static_cast<int>(problem.size("k"));
  return in_groups(c->group, [=](int thread, int64_t first, int count) {
    a->pack(thread, first, count);
    b->pack(thread, first, count);
    if (beta != T{}) c->pack(thread, first, count);
    routine.call(int{ColumnMajor}, trans_a, trans_b, c->plain.rows, c->plain.cols, k, passed(alpha), a->packed(thread),
                 a->plain.rows, b->packed(thread), b->plain.rows, passed(beta), c->packed(thread), c->plain.rows,
                 c->format, count);
    c->unpack(thread, first, count);
  });
}

/// With trsm's default options.
template <class T>
Share trsm_compact(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine solve = library.get("mkl_?trsm_compact", problem.dtype);
  const auto a = std::make_shared<Compact>(problem, operands["A"]);
  const auto b = std::make_shared<Compact>(problem, operands["B"]);
  const int n = a->plain.rows;
  return in_groups(a->group, [=](int thread, int64_t first, int count) {
    a->pack(thread, first, count);
    b->pack(thread, first, count);
    solve.call(int{ColumnMajor}, int{Left}, int{Lower}, int{NoTrans}, int{NonUnit}, n, n, passed(T{1}),
               a->packed(thread), n, b->packed(thread), n, a->format, count);
    b->unpack(thread, first, count);
  });
}

/// potrf, and two triangular solves if there is a B.
template <class T>
Share cholesky_compact(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine factor = library.get("mkl_?potrf_compact", problem.dtype);
  const Routine solve = library.get("mkl_?trsm_compact", problem.dtype);
  const auto a = std::make_shared<Compact>(problem, operands["A"]);
  const auto b = std::make_shared<Compact>(problem, operands["B"]);
  const int uplo = problem.flag<Uplo>("uplo") == Uplo::Lower ? Lower : Upper;
  const int adjoint = is_complex(problem.dtype) ? ConjTrans : Trans;
  const int n = a->plain.rows;
  return in_groups(a->group, [=](int thread, int64_t first, int count) {
    int info = 0;
    a->pack(thread, first, count);
    factor.call(int{ColumnMajor}, uplo, n, a->packed(thread), n, &info, a->format, count);
    a->unpack(thread, first, count);
    if (b->plain.cols == 0) return;
    b->pack(thread, first, count);
    for (const int plain_if : {Lower, Upper}) {
      solve.call(int{ColumnMajor}, int{Left}, uplo, int{uplo == plain_if ? NoTrans : adjoint}, int{NonUnit}, n,
                 b->plain.cols, passed(T{1}), a->packed(thread), n, b->packed(thread), n, a->format, count);
    }
    b->unpack(thread, first, count);
  });
}

Share qr_compact(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine factor = library.get("mkl_?geqrf_compact", problem.dtype);
  const auto a = std::make_shared<Compact>(problem, operands["A"]);
  const auto tau = std::make_shared<Compact>(problem, operands["tau"]);
  const int length = static_cast<int>(a->group) * (a->plain.stride + 64 * a->plain.cols);
  const auto work = std::make_shared<std::vector<std::complex<double>>>(int64_t{length} * simd::thread_count());
  return in_groups(a->group, [=](int thread, int64_t first, int count) {
    int info = 0;
    a->pack(thread, first, count);
    factor.call(int{ColumnMajor}, a->plain.rows, a->plain.cols, a->packed(thread), a->plain.rows, tau->packed(thread),
                work->data() + int64_t{length} * thread, length, &info, a->format, count);
    a->unpack(thread, first, count);
    tau->unpack(thread, first, count);
  });
}

template <class T>
LoopMaker compact_for(const Problem& problem) {
  const std::string& op = problem.op().name;
  // Its complex product fails the check with a conjugate transpose, so that is a peer only with default options.
  if (op == "gemm") return std::is_floating_point_v<T> || problem.settings().empty() ? gemm_compact<T> : nullptr;
  if (op == "trsm" && problem.settings().empty()) return trsm_compact<T>;
  if (op == "potrf" || op == "posv") return cholesky_compact<T>;
  // The compact LU does not pivot, so it is no peer.
  return op == "geqrf" ? qr_compact : nullptr;
}

Peer peer(std::string name, LoopMaker make) { return threaded_peer(std::move(name), mkl(), make); }

std::vector<Peer> offer(const Problem& problem) {
  std::vector<Peer> peers;
  if (!mkl().installed()) return peers;
  for (const Loop& loop : loops_for(problem)) {
    peers.emplace_back(peer(fmt::format("MKL {} loop", loop.routine), loop.make)).largest_batch = loop_batch(problem);
  }
  const std::string& op = problem.op().name;
  if (op == "gemm") peers.push_back(peer("MKL batch", gemm_batch));
  if (op == "getrf" || op == "gesv") peers.push_back(peer("MKL batch", lu_batch));
  // Interleaved items above this order leave the caches, and take many times as long as a loop.
  if (problem.n > 128) return peers;
  visit(problem.dtype, [&]<class T>(T) {
    if (const LoopMaker make = compact_for<T>(problem)) peers.push_back(peer("MKL compact", make));
  });
  return peers;
}

std::string describe() {
  const Routine get = mkl().find("MKL_Get_Version_String");
  if (!get) return {};
  std::array<char, 256> text{};
  get.call(text.data(), static_cast<int>(text.size() - 1));
  const auto words = runtime::words(text.data());
  const auto label = std::ranges::find(words, "Version");
  return words.end() - label < 2 ? "MKL" : fmt::format("MKL {}", runtime::split(label[1], '-').front());
}

const PeerLibrary library(Backend::CPU, describe, offer);

}  // namespace
}  // namespace batchlas::tools
