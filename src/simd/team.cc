#include "simd/team.hh"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <utility>

#include "simd/cpu.hh"
#include "simd/pool.hh"

namespace batchlas::simd {
namespace {

/// Offering work to a thread and collecting its results costs a good part of this.
constexpr int64_t least_cycles_per_thread = 20'000;
/// A thread's share comes in several pieces, so that others can take over from one that is late or slow.
constexpr int64_t least_cycles_per_piece = 40'000;
constexpr int64_t most_pieces_per_thread = 16;
/// Pieces are kept short, because an interruption waits for those that have begun.
constexpr int64_t most_cycles_per_piece = 20'000'000;

thread_local Interruption* newest = nullptr;

int64_t total_cycles(int64_t steps, int64_t cycles) {
  int64_t total = 0;
  return __builtin_mul_overflow(steps, std::max<int64_t>(cycles, 1), &total) ? INT64_MAX : total;
}

/// Each worker begins with a consecutive share of the steps, and then helps with the others'.
class Team {
 public:
  using Body = std::function<void(int64_t, int64_t, int)>;

  Team(int64_t steps, int64_t longest_piece, int64_t pieces_per_share, int workers, const Body& body)
      : body_(body), workers_(workers) {
    for (int worker = 0; worker < workers; ++worker) {
      const int64_t begin = steps * worker / workers;
      const int64_t end = steps * (worker + 1) / workers;
      const int64_t piece = std::clamp<int64_t>((end - begin - 1) / pieces_per_share + 1, 1, longest_piece);
      shares_[worker] = {begin, end, piece};
    }
  }

  void run(int64_t cycles) {
    const StandardArithmetic arithmetic;
    if (workers_ == 1) {
      work(0, Interruption::poll);
    } else {
      Offer offer(workers_, cycles, help, this);
      work(0, [&] {
        Interruption::poll();
        offer.renew();
      });
    }
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct alignas(64) Share {
    int64_t next;
    int64_t end;
    int64_t piece;
  };

  /// A helper keeps the standard arithmetic in which it was started.
  static void help(void* team, int worker) noexcept {
    static_cast<Team*>(team)->work(worker, [] {});
  }

  void work(int worker, const auto& before_piece) noexcept {
    try {
      for (int turn = 0; turn < workers_; ++turn) {
        Share& share = shares_[(worker + turn) % workers_];
        const std::atomic_ref next(share.next);
        while (next.load(std::memory_order_relaxed) < share.end && !stopped_.load(std::memory_order_relaxed)) {
          before_piece();
          const int64_t begin = next.fetch_add(share.piece, std::memory_order_relaxed);
          if (begin < share.end) body_(begin, std::min(begin + share.piece, share.end), worker);
        }
      }
    } catch (...) {
      if (!stopped_.exchange(true)) error_ = std::current_exception();
    }
  }

  const Body& body_;
  int workers_;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr error_;
  std::array<Share, most_threads> shares_;
};

}  // namespace

Interruption::Interruption() : outer_(std::exchange(newest, this)) {}

Interruption::~Interruption() { newest = outer_; }

void Interruption::poll() {
  if (newest != nullptr) newest->check();
}

bool is_brief(int64_t steps, int64_t cycles) { return total_cycles(steps, cycles) < 2 * least_cycles_per_thread; }

int threads_for(int64_t steps, int64_t cycles) {
  const int64_t useful = std::min(steps, total_cycles(steps, cycles) / least_cycles_per_thread);
  return useful < 2 ? 1 : static_cast<int>(std::min<int64_t>(useful, thread_count()));
}

void share_steps(int64_t steps, int64_t cycles, int workers, const std::function<void(int64_t, int64_t, int)>& body) {
  const int64_t total = total_cycles(steps, cycles);
  const int64_t pieces = std::clamp<int64_t>(total / workers / least_cycles_per_piece, 1, most_pieces_per_thread);
  const int64_t longest_piece = most_cycles_per_piece / std::max<int64_t>(cycles, 1) + 1;
  Team(steps, longest_piece, workers == 1 ? 1 : pieces, workers, body).run(total);
}

void for_each_index(int64_t count, int workers, const std::function<void(int64_t, int)>& body) {
  const Team::Body one = [&](int64_t index, int64_t /*end*/, int worker) { body(index, worker); };
  Team(count, 1, 1, static_cast<int>(std::clamp<int64_t>(count, 1, workers)), one).run(INT64_MAX);
}

}  // namespace batchlas::simd
