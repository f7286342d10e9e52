// Consecutive steps on small items, encoded so that one kernel runs them all.
#pragma once

#include <type_traits>
#include <utility>

#include "linalg/adjoints/kernel_inverse.hh"
#include "linalg/adjoints/kernel_norms.hh"
#include "linalg/adjoints/kernel_spectra.hh"

namespace batchlas::adjoints {

/// A step's last field, if that is not an operand.
struct Options {
  alignas(8) char bytes[16];
};

/// How a step is made: of so many operands, and then a `Last` unless that is void.
template <class Step, int Operands, class Last = void>
struct Kind {
  using Type = Step;
  static constexpr int operands = Operands;

  /// `operand(k)` gives the k-th `View`.
  template <class Operand>
  BATCHLAS_DEVICE static Step make(const Operand& operand, const Options& options) {
    return make(operand, options, std::make_integer_sequence<int, Operands>{});
  }

 private:
  template <class Operand, int... Index>
  BATCHLAS_DEVICE static Step make(const Operand& operand, [[maybe_unused]] const Options& options,
                                   std::integer_sequence<int, Index...> /*places*/) {
    if constexpr (std::is_void_v<Last>) {
      return {operand(Index)...};
    } else {
      Last last;
      __builtin_memcpy(static_cast<void*>(&last), options.bytes, sizeof(Last));
      return {operand(Index)..., last};
    }
  }
};

template <class... Kinds>
struct KindList {
  /// The place of a kind in the list, or −1.
  template <class Wanted>
  static constexpr int place_of = [] {
    int place = 0;
    return ((++place, std::is_same_v<Wanted, Kinds>) || ...) ? place - 1 : -1;
  }();

  /// Calls `function(Kind{})` with the kind at this place.
  template <class Function>
  BATCHLAS_DEVICE static void visit(int wanted, const Function& function) {
    int place = 0;
    static_cast<void>(((place++ == wanted && (function(Kinds{}), true)) || ...));
  }
};

using FusedKinds =
    KindList<Kind<Multiply, 4, float>, Kind<Substitute, 3, Triangle>, Kind<Add, 3, Terms>, Kind<Scale, 4, bool>,
             Kind<Choose, 4>, Kind<Dots, 3>, Kind<ClearUnused, 5>, Kind<FailUsed, 3>, Kind<ScaleConjugation, 3>,
             Kind<UnscaleConjugation, 2>, Kind<passes::FindTies, 5>, Kind<passes::FindKinks, 3, bool>,
             Kind<passes::FindDependentColumns, 3, bool>, Kind<CoupleVectors, 6>, Kind<FreePhases, 3>,
             Kind<CoupleAcrossCut, 4>, Kind<JudgeCut, 4, Cutoff>, Kind<InvertKept, 3>, Kind<UnitFactor, 2>,
             Kind<FrobeniusFactors, 4>>;

/// It stays below 2 KiB, which every back end takes as the arguments of a kernel.
struct FusedSteps {
  static constexpr int most_steps = 16;
  static constexpr int most_operands = 48;
  static constexpr int most_step_operands = 6;
  /// The most rows or columns of an item, with which a warp has a thread for each strip of it.
  static constexpr int most_side = 16;

  struct Operand {
    void* data;      ///< Null for one in shared memory.
    int64_t stride;  ///< For one in shared memory: its offset in bytes from its item's first.
    int32_t inc;
    int32_t ld;
    uint8_t rows;
    uint8_t cols;
    DType dtype;
    bool conjugate;
  };

  struct Step {
    Options options;
    uint8_t kind;
    uint8_t first_operand;
  };

  DType dtype;
  int64_t batch;
  int lanes;           ///< For each item.
  int item_bytes = 0;  ///< Of shared memory.
  int count = 0;
  Step steps[most_steps]{};
  Operand operands[most_operands]{};
};

/// The shared memory that a block may take.
inline constexpr int most_fused_bytes = 48 * 1024;

void run_fused_on_gpu(const gpu::Stream& stream, const FusedSteps& fused);

}  // namespace batchlas::adjoints
